#pragma once
#include <stdexcept>
#include <string>
#include <utility>

namespace feedscope {

// Every message is written for the user: what was expected, what was found and where.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// The settings cannot work, by themselves or with this data.
class ConfigError : public Error {
public:
    using Error::Error;
};

// A sample or a data file is unreadable. This is the only error that `on_error = "skip"` passes over.
class DataError : public Error {
public:
    DataError(const std::string& origin, std::string reason)
        : Error(origin + ": " + reason), reason_(std::move(reason)) {}

    const std::string& reason() const noexcept { return reason_; }

private:
    std::string reason_;
};

class FileError : public Error {
public:
    using Error::Error;
};

class SessionError : public Error {
public:
    using Error::Error;
};

class DeviceError : public Error {
public:
    using Error::Error;
};

// An allocation on a device failed. Unlike other device errors, freeing memory may cure it.
class OutOfDeviceMemory : public DeviceError {
public:
    using DeviceError::DeviceError;
};

// Tensors or blocks whose number, shapes or dtypes do not suit what was asked of them.
class LayoutError : public Error {
public:
    using Error::Error;
};

}  // namespace feedscope
