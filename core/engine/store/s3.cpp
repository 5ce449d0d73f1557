#include "feedscope/store/s3.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <pugixml.hpp>

#include "feedscope/base/files.h"
#include "feedscope/base/text.h"
#include "feedscope/base/url.h"

namespace feedscope {
namespace {

using Profile = std::map<std::string, std::string>;

std::string first_variable(std::initializer_list<const char*> names, std::string_view otherwise = {}) {
    for (const char* name : names) {
        if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
    }
    return std::string(otherwise);
}

// False if the file has no such section. Keys that `profile` has already stand.
bool add_section(const std::string& file, const std::string& name, Profile& profile) {
    std::ifstream lines(resolve_path(file, {}));
    bool is_inside = false;
    bool is_found = false;
    for (std::string line; std::getline(lines, line);) {
        const std::string_view text = trimmed(line);
        if (text.starts_with('[')) {
            const std::string_view section = trimmed(text.substr(1, text.find(']') - 1));
            is_inside = section == name || section == "profile " + name;
            is_found |= is_inside;
        } else if (const std::size_t equals = text.find('='); is_inside && equals != std::string_view::npos) {
            profile.emplace(lower_case(trimmed(text.substr(0, equals))), trimmed(text.substr(equals + 1)));
        }
    }
    return is_found;
}

std::string escaped(std::string_view text) {
    if (text.empty()) return {};
    const std::unique_ptr<char, void (*)(void*)> made(
        curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
    if (!made) throw std::bad_alloc();
    return made.get();
}

struct BucketAndKey {
    explicit BucketAndKey(std::string_view name) {
        name.remove_prefix(std::string_view("s3://").size());
        bucket = name.substr(0, name.find('/'));
        key = name.substr(std::min(bucket.size() + 1, name.size()));
    }

    std::string prefix() const { return key.empty() || key.ends_with('/') ? key : key + "/"; }

    std::string bucket;
    std::string key;
};

std::string bucket_url(const S3Account& account, const std::string& bucket) {
    if (!account.endpoint.empty()) return account.endpoint + "/" + escaped(bucket);
    const std::string host = fmt::format("s3.{}.amazonaws.com", escaped(account.region));
    // Amazon's certificate covers only one level of names.
    const bool is_host =
        bucket.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
    return is_host ? fmt::format("https://{}.{}", bucket, host)
                   : fmt::format("https://{}/{}", host, escaped(bucket));
}

}  // namespace

S3Account S3Account::of_user() {
    const std::string name = first_variable({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"}, "default");
    const std::string credentials = first_variable({"AWS_SHARED_CREDENTIALS_FILE"}, "~/.aws/credentials");
    const std::string config = first_variable({"AWS_CONFIG_FILE"}, "~/.aws/config");
    Profile profile;
    const bool has_credentials = add_section(credentials, name, profile);
    const bool has_config = add_section(config, name, profile);

    S3Account account{first_variable({"AWS_ACCESS_KEY_ID"}), first_variable({"AWS_SECRET_ACCESS_KEY"}),
                      first_variable({"AWS_SESSION_TOKEN"}),
                      first_variable({"AWS_REGION", "AWS_DEFAULT_REGION"}, profile["region"]),
                      first_variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, profile["endpoint_url"])};
    if (account.key.empty()) {
        if (name != "default" && !has_credentials && !has_config)
            throw ConfigError(fmt::format("AWS_PROFILE is {:?}, but neither {} nor {} has that profile", name,
                                          credentials, config));
        account.key = profile["aws_access_key_id"];
        account.secret = profile["aws_secret_access_key"];
        account.token = profile["aws_session_token"];
    }
    if (!account.key.empty() && account.secret.empty())
        throw ConfigError("there is an AWS access key, but no secret key for it; set AWS_SECRET_ACCESS_KEY");
    if ((account.key + account.token + account.region).find_first_of("\r\n") != std::string::npos)
        throw ConfigError("the AWS access key, session token or region has a line break in it");
    if (account.region.empty()) account.region = "us-east-1";
    if (account.endpoint.empty()) return account;
    if (!is_on_web(account.endpoint))
        throw ConfigError("AWS_ENDPOINT_URL: expected a URL that starts with https:// or http://");
    account.endpoint = url_as_setting(account.endpoint);
    return account;
}

std::string S3Account::object_url(std::string_view name) const {
    const BucketAndKey place(name);
    std::string url = bucket_url(*this, place.bucket);
    for (std::string_view rest = place.key;; rest.remove_prefix(rest.find('/') + 1)) {
        url += "/" + escaped(rest.substr(0, rest.find('/')));
        if (rest.find('/') == std::string_view::npos) return url;
    }
}

// libcurl signs the query as it is given, and a signature needs it in order.
std::string S3Account::listing_url(std::string_view name, std::string_view page) const {
    const BucketAndKey place(name);
    return fmt::format("{}/?{}delimiter=%2F&list-type=2&prefix={}", bucket_url(*this, place.bucket),
                       page.empty() ? "" : "continuation-token=" + escaped(page) + "&",
                       escaped(place.prefix()));
}

// Only the code is quoted, since the rest of such a reply may repeat the key and the signature.
std::string S3Account::refusal(const HttpReply& reply) const {
    if (!reply.region.empty() && reply.region != region)
        return fmt::format("its bucket is in another region; set AWS_REGION={}", reply.region);
    pugi::xml_document error;
    error.load_buffer(reply.body.data(), reply.body.size());
    const std::string_view code = error.child("Error").child_value("Code");
    const bool is_denied = reply.status == 401 || reply.status == 403;
    return fmt::format("the server answered {}{}{}{}", reply.status, code.empty() ? "" : " ", code,
                       !is_denied ? ""
                       : key.empty()
                           ? "; there are no keys in AWS_ACCESS_KEY_ID or ~/.aws/credentials, and for a "
                             "role or SSO, aws configure export-credentials gives them"
                           : "; check the AWS keys, and what they may read");
}

std::string read_listing_page(const std::string& name, std::string_view xml,
                              std::vector<ListedObject>& entries) {
    pugi::xml_document document;
    const bool is_xml = document.load_buffer(
        xml.data(), xml.size(), pugi::parse_escapes | pugi::parse_cdata | pugi::parse_ws_pcdata_single);
    const pugi::xml_node page = document.child("ListBucketResult");
    if (!is_xml || !page)
        throw DataError(name, "the server's answer is no S3 listing; check AWS_ENDPOINT_URL");
    const std::string prefix = BucketAndKey(name).prefix();
    const auto add = [&](std::string_view key, ListedObject entry) {
        // Consoles make an empty object to stand for a folder.
        if (!key.starts_with(prefix) || key.size() == prefix.size()) return;
        key.remove_prefix(prefix.size());
        entry.name = key.substr(0, key.find('/'));
        entry.is_folder = entry.name.size() < key.size();
        if (!entry.name.empty()) entries.push_back(std::move(entry));
    };
    for (const pugi::xml_node folder : page.children("CommonPrefixes")) add(folder.child_value("Prefix"), {});
    for (const pugi::xml_node object : page.children("Contents"))
        add(object.child_value("Key"),
            {.size = object.child("Size").text().as_llong(-1), .version = object.child_value("ETag")});
    if (!page.child("IsTruncated").text().as_bool()) return {};
    std::string next = page.child_value("NextContinuationToken");
    if (next.empty()) throw StoreError(name, "the server cut its listing short, and gave no way to go on");
    return next;
}

}  // namespace feedscope
