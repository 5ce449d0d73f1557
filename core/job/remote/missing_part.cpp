#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "feedscope/base/text.h"
#include "feedscope/remote/script_command.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

// A module's name may be a stranger's package on PyPI, as `utils` is. So only these are offered.
std::string package_of(std::string_view module) {
    static const std::map<std::string_view, std::string_view> kRenamed{
        {"PIL", "pillow"},
        {"cv2", "opencv-python-headless"},
        {"sklearn", "scikit-learn"},
        {"skimage", "scikit-image"},
        {"yaml", "pyyaml"},
        {"hydra", "hydra-core"},
        {"nanobind_backend", "nanobind-backend"},
        {"dotenv", "python-dotenv"},
        {"open_clip", "open-clip-torch"},
        {"pytorch_lightning", "pytorch-lightning"},
        {"huggingface_hub", "huggingface-hub"}};
    constexpr std::string_view kSame =
        " accelerate albumentations av boto3 deepspeed diffusers einops evaluate fire h5py imageio kornia "
        "librosa lightning "
        "lmdb matplotlib mlflow monai nibabel numba numpy omegaconf pandas peft pyarrow pycocotools pydantic "
        "requests rich "
        "safetensors scipy seaborn sentencepiece soundfile tensorboard tensorboardX tiktoken timm tokenizers "
        "torch "
        "torchaudio torchdata torchmetrics torchvision tqdm transformers trl wandb webdataset zarr ";
    if (const auto found = kRenamed.find(module); found != kRenamed.end()) return std::string(found->second);
    return kSame.find(fmt::format(" {} ", module)) != std::string_view::npos ? std::string(module) : "";
}

// The words that start the launcher's own Python; empty for a launcher that does not show which that is.
std::vector<std::string> python_of(const ScriptCommand& command) {
    std::vector<std::string> words;
    for (const std::string& word : split_words(command.launcher)) {
        const std::string name = fs::path(word).filename();
        if (words.empty() && is_assignment(word)) continue;
        const bool is_launcher = name == "torchrun" || name == "accelerate" || name == "deepspeed";
        const fs::path python = is_launcher ? fs::path(word).replace_filename("python") : fs::path(word);
        words.push_back(python.is_relative() && python.has_parent_path() && !word.starts_with('~') &&
                                words.empty()
                            ? (command.working_folder() / python).lexically_normal()
                            : python);
        if (is_launcher || name.starts_with("python")) return words;
    }
    return {};
}

std::string install_command(std::vector<std::string> python, const std::string& package) {
    if (python.empty()) return "";
    for (std::string& word : python) word = word.starts_with("~/") ? shell_path(word) : shell_word(word);
    // uv's environments have no pip.
    if (fs::path(python[0]).filename() == "uv") return "uv pip install " + package;
    return fmt::format("{} -m pip install {}", fmt::join(python, " "), package);
}

// The last line that has the mark, unless another traceback follows it.
std::string_view last_line_with(std::string_view output, std::string_view mark) {
    const std::size_t found = output.rfind(mark);
    if (found == std::string_view::npos) return {};
    const std::string_view rest = output.substr(output.rfind('\n', found) + 1);
    const bool is_by_launcher = rest.find("ChildFailedError") != std::string_view::npos ||
                                rest.find("CalledProcessError") != std::string_view::npos;
    return !is_by_launcher && rest.find("Traceback (") != std::string_view::npos
               ? ""
               : trimmed(rest.substr(0, rest.find('\n')));
}

MissingPart missing_feedscope(const std::vector<std::string>& python, const std::string& where,
                              bool is_here) {
    const bool has_source =
        is_here && fs::exists(fs::path(FEEDSCOPE_SOURCE) / "pyproject.toml") && *FEEDSCOPE_SOURCE != '\0';
    return {
        fmt::format("Feedscope's package is not installed in that Python{}.{}", where,
                    has_source
                        ? ""
                        : " It is not on PyPI: in place of FEEDSCOPE, give its source folder or its wheel."),
        install_command(python, has_source ? shell_path(FEEDSCOPE_SOURCE) : "/path/to/FEEDSCOPE")};
}

}  // namespace

std::optional<MissingPart> missing_part(const ScriptCommand& command, int exit_status,
                                        std::string_view output) {
    constexpr int kCannotRun = 126;
    constexpr int kNotFound = 127;
    const std::string where = command.host ? " on " + command.host->to_string() : "";
    if ((exit_status == kNotFound || exit_status == kCannotRun) && output.starts_with("feedscope: ")) {
        const std::string_view line = output.substr(0, output.find('\n'));
        return MissingPart{
            fmt::format("The interpreter or launcher cannot be run{} ({}). Give its whole path: no "
                        "environment is activated for it.",
                        where, line.substr(line.rfind(' ', line.rfind(": ")) + 1))};
    }
    constexpr std::string_view kMark = ": No module named ";
    const std::string_view line = last_line_with(output, kMark);
    if (line.empty()) return std::nullopt;
    const std::string_view speaker = line.substr(0, line.find(kMark));
    std::string module(line.substr(speaker.size() + kMark.size()));
    std::erase(module, '\'');
    // Python names itself when -m finds nothing.
    if (module == "feedscope" && speaker.starts_with('/'))
        return missing_feedscope({std::string(speaker)}, where, !command.host);
    // A script may print the error of an import that it can do without.
    if (!speaker.ends_with("ModuleNotFoundError")) return std::nullopt;
    if (module == "feedscope") return missing_feedscope(python_of(command), where, !command.host);
    if (const std::string package = package_of(module); !package.empty())
        return MissingPart{fmt::format("That Python{} has no {}.", where, module),
                           install_command(python_of(command), package)};
    return MissingPart{
        fmt::format("That Python{} has no module {}. Which package has it cannot be told; if it is your own, "
                    "check the folder.",
                    where, module)};
}

}  // namespace feedscope
