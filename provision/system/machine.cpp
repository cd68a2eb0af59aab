#include "system/machine.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <deque>

#include "base/diagnostic.hpp"

namespace cudaplan {
namespace {

constexpr int max_links = 40;

FileContent not_read(int error) {
  using State = FileContent::State;
  if (error == ENOENT || error == ENOTDIR) {
    return {};
  }
  return {error == EACCES ? State::Denied : State::Unreadable, "", std::generic_category().message(error)};
}

}  // namespace

Machine::Machine(const Path& root) : root_(real_path(root).string()) {
  if (!can_list("/")) {
    throw InputError({"--root"}, in_quotes(root.string()) + " is not a folder that can be read",
                     "name the folder that holds the other machine's etc and usr");
  }
}

std::string Machine::resolve(const std::string& path) const {
  const auto parts = split(path, '/');
  std::deque<std::string> ahead(parts.begin(), parts.end());
  std::string done;
  int links = 0;
  while (!ahead.empty()) {
    const std::string part = "/" + ahead.front();
    ahead.pop_front();
    if (part == "/..") {
      done.resize(done.empty() ? 0 : done.rfind('/'));
    } else if (part != "/" && part != "/.") {
      done += part;
      std::error_code no_link;
      const std::string target = std::filesystem::read_symlink(root_ + done, no_link).string();
      if (no_link) {
        continue;
      }
      if (++links > max_links) {
        return "";
      }
      done.resize(target.starts_with('/') ? 0 : done.rfind('/'));
      const auto more = split(target, '/');
      ahead.insert(ahead.begin(), more.begin(), more.end());
    }
  }
  return done.empty() ? "/" : done;
}

std::string Machine::outside_path(const std::string& path) const {
  if (path.empty() || contains(path, std::string_view("\0", 1))) {
    return "";
  }
  if (is_local()) {
    return path;
  }
  const std::string inside = resolve(path);
  return inside.empty() ? "" : root_ + inside;
}

FileContent Machine::read(const std::string& path, size_t limit) const {
  const std::string outside = outside_path(path);
  struct stat facts {};
  if (::stat(outside.c_str(), &facts) != 0) {
    const int error = errno;
    return not_read(resolve(path).empty() ? ELOOP : error);
  }
  if (!S_ISREG(facts.st_mode)) {
    return {FileContent::State::Unreadable, "", "it is not a regular file"};
  }
  const int descriptor = ::open(outside.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) {
    return not_read(errno);
  }
  FileContent content{FileContent::State::Read};
  content.bytes.reserve(std::min(static_cast<size_t>(facts.st_size), limit));
  std::array<char, 16384> buffer{};
  ssize_t count = 0;
  while (content.bytes.size() <= limit && (count = ::read(descriptor, buffer.data(), buffer.size())) > 0) {
    content.bytes.append(buffer.data(), static_cast<size_t>(count));
  }
  if (count != 0) {
    content = not_read(count < 0 ? errno : EFBIG);
  }
  ::close(descriptor);
  return content;
}

std::string Machine::text(const std::string& path) const {
  return std::string(trim(read(path).bytes));
}

std::optional<FileStatus> Machine::status(const std::string& path) const {
  struct stat facts {};
  if (::stat(outside_path(path).c_str(), &facts) != 0) {
    return std::nullopt;
  }
  return FileStatus{S_ISREG(facts.st_mode), (facts.st_mode & S_IROTH) != 0, facts.st_uid, facts.st_ctime};
}

bool Machine::lacks(const std::string& path) const {
  const std::string outside = outside_path(path);
  return ::access(outside.c_str(), F_OK) != 0 && errno != EACCES;
}

bool Machine::can_list(const std::string& folder) const {
  std::error_code error;
  const std::filesystem::directory_iterator entries(outside_path(folder), error);
  return !error;
}

Strings Machine::list(const std::string& folder, std::string_view prefix) const {
  Strings paths;
  const std::string lead = folder.ends_with('/') ? folder : folder + "/";
  std::error_code error;
  for (std::filesystem::directory_iterator entry(outside_path(folder), error), end; !error && entry != end;
       entry.increment(error)) {
    if (const std::string name = entry->path().filename().string(); name.starts_with(prefix)) {
      paths.push_back(lead + name);
    }
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::string Machine::variable(const char* name) const {
  const char* value = is_local() ? std::getenv(name) : nullptr;
  return value == nullptr ? "" : value;
}

std::string Machine::which(const std::string& name) const {
  if (!is_local()) {
    return system_program(name);
  }
  const std::string folders = variable("PATH");
  for (const std::string_view folder : split(folders, ':')) {
    // A relative entry would run whatever lies in the current folder.
    std::string path = std::string(folder) + "/" + name;
    if (folder.starts_with('/') && status(path).value_or(FileStatus()).regular &&
        ::access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  return "";
}

std::string Machine::system_program(const std::string& name) const {
  for (const char* folder :
       {"/usr/local/sbin/", "/usr/local/bin/", "/usr/sbin/", "/usr/bin/", "/sbin/", "/bin/", "/snap/bin/"}) {
    if (status(folder + name).value_or(FileStatus()).regular) {
      return folder + name;
    }
  }
  return "";
}

std::string Machine::processor() const {
  utsname names{};
  return is_local() && ::uname(&names) == 0 ? names.machine : "";
}

std::string Machine::user_name(std::int64_t user) const {
  const passwd* entry = is_local() ? ::getpwuid(static_cast<uid_t>(user)) : nullptr;
  return entry == nullptr ? "" : entry->pw_name;
}

}  // namespace cudaplan
