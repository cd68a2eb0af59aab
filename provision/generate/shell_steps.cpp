#include "generate/shell_steps.hpp"

#include <fmt/core.h>

#include "formats/quote.hpp"
#include "generate/generator.hpp"
#include "generate/values.hpp"

namespace cudaplan {
namespace {

ShellCall call_of(const std::string& function, const Strings& arguments) {
  ShellCall call{.words = {function}};
  append(call.words, shell_words(arguments));
  return call;
}

/// URL ALGORITHM SUM
void add_download(ShellCall& call, const Download& download) {
  const auto checksum = split(download.checksum, ':');
  append(call.words, {fmt::format("\"${{{}:-{}}}/{}\"", download.mirror, shell_escaped(download.origin),
                                  shell_escaped(download.path)),
                      shell_word(checksum.front()), shell_word(checksum.back())});
  call.mirrors.push_back(download.mirror);
}

std::vector<ShellCall> calls_for(const InstallCuda& step) {
  std::vector<ShellCall> calls;
  if (step.toolkit && step.toolkit->download) {
    ShellCall& call = calls.emplace_back(call_of("run_cuda_installer", {step.installer_library}));
    add_download(call, *step.toolkit->download);
    append(call.words, shell_words(step.toolkit->packages));
  } else if (step.toolkit) {
    calls.push_back(call_of("link_toolkit", {}));
  }
  if (step.cudnn) {
    add_download(calls.emplace_back(call_of("unpack_cudnn", {})), step.cudnn->download.value());
  }
  return calls;
}

std::vector<ShellCall> calls_for(const CreateEnvironment& step) {
  if (!step.micromamba) {
    throw CannotGenerate("the lock names no micromamba. Lock the profile afresh.");
  }
  ShellCall call{{"create_environment", channel_word(step.channel)}, {"CUDAPLAN_CONDA_CHANNEL"}};
  add_download(call, *step.micromamba);
  append(call.words, shell_words(step.options()));
  for (const std::string& name : step.other_channels) {
    call.words.push_back(
        fmt::format(R"("--channel=${{{0}:+${{{0}%/}}/}}{1}")", channels_mirror, shell_escaped(name)));
    add_unique(call.mirrors, std::string(channels_mirror));
  }
  return {call};
}

std::vector<ShellCall> calls_for(const InstallToolchain& step) {
  std::vector<ShellCall> calls;
  if (step.cuda) {
    calls = calls_for(*step.cuda);
  }
  if (step.environment) {
    calls.push_back(
        {{"create_toolchain", channel_word(step.environment->channel)}, {"CUDAPLAN_CONDA_CHANNEL"}});
    append(calls.back().words, shell_words(step.environment->options()));
  }
  return calls;
}

std::vector<ShellCall> calls_for(const InstallPackages& step) {
  ShellCall call = call_of(step.compiles() ? "build_wheels" : "install_packages", step.arguments());
  call.mirrors = {"PIP_INDEX_URL"};
  append(call.mirrors, texts_of(step.extra_indexes, &Download::mirror));
  if (step.only_index) {
    call.mirrors.push_back(step.only_index->mirror);
  }
  if (step.wheels_at) {
    call.mirrors.push_back(step.wheels_at->mirror);
  }
  return {call};
}

std::vector<ShellCall> calls_for(const LinkFiles& step) {
  ShellCall call = call_of("link_files", {step.into, step.pattern, step.only_files ? "f" : "any"});
  append(call.words, shell_words(step.from));
  return {call};
}

std::vector<ShellCall> calls_for(const LinkPlainNames& step) {
  return {call_of("link_plain_names", {step.folder})};
}

std::vector<ShellCall> calls_for(const AddStartupModule& step) {
  return {call_of("add_startup_module", {step.module, step.site_packages})};
}

std::vector<ShellCall> calls_for(const ProtectPackages& step) {
  return {call_of("protect_packages", step.names)};
}

}  // namespace

std::string channel_word(const std::string& channel) {
  return "\"${CUDAPLAN_CONDA_CHANNEL:-" + shell_escaped(channel) + "}\"";
}

std::vector<ShellCall> shell_calls(const InstallStep& step) {
  return std::visit(Overloaded{[](const WriteFile& /*file*/) { return std::vector<ShellCall>(); },
                               [](const Activate& /*activate*/) { return std::vector<ShellCall>(); },
                               [](const SupplyNeeds& /*needs*/) { return std::vector<ShellCall>(); },
                               [](const CheckStack& /*check*/) { return std::vector<ShellCall>(); },
                               [](const auto& other) { return calls_for(other); }},
                    step);
}

}  // namespace cudaplan
