#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "feedscope/base/url.h"
#include "feedscope/store/transfer.h"

// What is particular to S3. `name` is s3://BUCKET/KEY throughout, with the key as it is.
namespace feedscope {

struct S3Account {
    // From the AWS variables, and else from the profile in the AWS files. Without a key, requests are
    // anonymous. Throws ConfigError.
    static S3Account of_user();

    std::string key;
    std::string secret;
    std::string token;
    std::string region;
    std::string endpoint;  // empty for Amazon's

    std::string object_url(std::string_view name) const;
    // Of what lies directly in that folder. `page` is empty for the first.
    std::string listing_url(std::string_view name, std::string_view page) const;
    // Why the reply is no success, and what to do.
    std::string refusal(const HttpReply& reply) const;
};

struct ListedObject {
    std::string name;  // within its folder
    bool is_folder = false;
    std::int64_t size = 0;
    std::string version;
};

// Adds one page's entries, and returns what asks for the next; empty after the last. Throws DataError.
std::string read_listing_page(const std::string& name, std::string_view xml,
                              std::vector<ListedObject>& entries);

}  // namespace feedscope
