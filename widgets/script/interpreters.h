#pragma once
#include <QStringList>
#include <filesystem>

namespace feedscope {

// The Pythons of this machine that might run a script, as they are typed into a launcher. Those with torch
// come first, and then the order is: an environment beside or above the script, the one last used, the active
// one, PATH's, and conda's others. It lists folders, and runs nothing. `script` may be empty.
QStringList likelyInterpreters(const std::filesystem::path& script, const QString& last_used);

}  // namespace feedscope
