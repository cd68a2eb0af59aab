#include "server/system_script.hpp"

#include <fmt/core.h>

#include "formats/quote.hpp"
#include "formats/template.hpp"
#include "generate/powershell_values.hpp"
#include "generate/values.hpp"
#include "host/identity.hpp"
#include "specs/optional_text.hpp"

namespace cudaplan {
namespace {

std::string word_list(const Strings& values) {
  return join(shell_words(values), " ");
}

Node driver_values(const std::optional<DriverPlan>& driver) {
  if (!driver) {
    return {};
  }
  return Node::map({{"branch", driver->branch.text()},
                    {"module", name_of(driver->module)},
                    {"package", shell_word(driver->package)},
                    {"selector", shell_word(driver->selector)}});
}

Node driver_rule_values(const DriverRules& rules) {
  const auto sign_values = [](const OriginSign& sign) {
    return Node::map({{"origin", name_of(sign.origin)},
                      {"file", shell_word(sign.file)},
                      {"pattern", shell_word(sign.packages)}});
  };
  const auto is_file = [](const OriginSign& sign) { return sign.packages.empty(); };
  const auto title_values = [](DriverOrigin origin) {
    return Node::map({{"origin", name_of(origin)}, {"title", title_of(origin)}});
  };
  std::vector<DriverOrigin> origins;
  for (const OriginSign& sign : rules.origin_signs) {
    add_unique(origins, sign.origin);
  }
  // A role with several rows has names that differ by branch. The script takes the one that is offered.
  std::map<std::string, Strings> names;
  for (const SystemPackages& row : rules.packages) {
    append(names[row.manager + "/" + row.role], row.packages);
  }
  const auto name_values = [](const auto& entry) {
    return Node::map({{"key", shell_word(entry.first)}, {"names", shell_word(join(entry.second, " "))}});
  };
  return Node::map(
      {{"origin_files", Node::list(all_where(rules.origin_signs, is_file), sign_values)},
       {"origin_patterns", Node::list(all_where(rules.origin_signs, std::not_fn(is_file)), sign_values)},
       {"origin_titles", Node::list(origins, title_values)},
       {"driver_parts", shell_word(rules.parts)},
       {"driver_names", shell_word(rules.names)},
       {"nvidia_label", shell_word(rules.nvidia_label)},
       {"gpu_rules",
        texts_of(rules.gpu_ids, [](const auto& rule) { return rule.first + " " + join(rule.second, " "); })},
       {"virtual_gpus",
        texts_of(rules.virtual_gpus,
                 [](const VirtualGpus& row) { return row.device + " " + join(row.subsystems, " "); })},
       {"package_names", Node::list(names, name_values)}});
}

Node cuda_values(const std::optional<CudaPlan>& cuda) {
  if (!cuda) {
    return {};
  }
  return Node::map({{"series", cuda->version.series().text()},
                    {"package", shell_word(cuda->package)},
                    {"options", word_list(cuda->installer_options)},
                    {"installer", download_values(cuda->installer)},
                    {"installer_library", shell_word(cuda->installer_library)},
                    {"installer_package", shell_word(cuda->installer_package)},
                    {"cudnn", cuda->cudnn.text()},
                    {"cudnn_packages", word_list(cuda->cudnn_packages)},
                    {"cudnn_release", shell_word(cuda->cudnn_release)},
                    {"archive", download_values(cuda->cudnn_archive)}});
}

Node choice_values(const SystemChoice& choice) {
  return Node::map({{"systems", join(choice.systems, " | ")},
                    {"setup", download_values(choice.setup)},
                    {"driver", driver_values(choice.driver)},
                    {"no_driver", shell_word(choice.no_driver)},
                    {"cuda", cuda_values(choice.cuda)},
                    {"no_cuda", shell_word(choice.no_cuda)},
                    {"docker_packages", word_list(choice.docker_packages)},
                    {"podman_packages", word_list(choice.podman_packages)}});
}

Generated render_windows_system_script(const SystemRequest& request, const WindowsSystemPlan& plan) {
  std::string bundled_driver;
  std::string bundled_ids;
  if (request.wants(SystemPart::Driver)) {
    bundled_driver = text_or_empty(plan.bundled_driver);
    bundled_ids = join(plan.bundled_ids, " ");
  }
  Node values = windows_needs_values(plan.needs, plan.unfit, plan.driver);
  append(values.items, Node::map({{"cuda", plan.cuda.text()},
                                  {"cudnn", plan.cudnn.text()},
                                  {"with_cudnn", plan.with_cudnn ? "$true" : "$false"},
                                  {"series", powershell_text(plan.cuda.series().text())},
                                  {"installer", powershell_download(plan.installer)},
                                  {"parts", powershell_list(plan.parts)},
                                  {"libraries", powershell_list(plan.libraries)},
                                  {"bundled_driver", powershell_text(bundled_driver)},
                                  {"bundled_ids", powershell_text(bundled_ids)},
                                  {"cudnn_archive", powershell_download(plan.cudnn_archive)},
                                  {"oldest_cudnn", powershell_text(plan.oldest_cudnn.text())},
                                  {"zlib_first_cudnn", powershell_text(plan.zlib_first_cudnn.text())},
                                  {"zlib_package", powershell_text(plan.zlib_package)},
                                  {"channel", powershell_text(plan.conda_channel)},
                                  {"micromamba", powershell_download(plan.micromamba)},
                                  {"runtime", powershell_download(plan.runtime)},
                                  {"licences", listed(plan.licences)}})
                           .items);
  Generated generated{
      {{"install-system.ps1", render_template("powershell/install-system.ps1.mustache", values)}}, {}};
  if (plan.with_cudnn && !plan.cudnn_archive) {
    generated.notes.emplace_back(
        "The catalog has no address for this cuDNN that needs no login. Download its zip from NVIDIA, and "
        "give it to the script with -CudnnZip.");
  }
  if (request.wants(SystemPart::Engine) || request.wants(SystemPart::ContainerToolkit)) {
    generated.notes.emplace_back(
        "The engine and the container toolkit are left out: they come with Docker Desktop.");
  }
  if (request.wants(SystemPart::Driver) && !plan.bundled_driver) {
    generated.notes.emplace_back(
        "This CUDA installer has no driver that the catalog knows, so the script only checks yours.");
  }
  return generated;
}

}  // namespace

Generated render_system_script(const SystemPlan& plan) {
  const SystemRequest& request = plan.request;
  if (plan.windows) {
    return render_windows_system_script(request, *plan.windows);
  }
  const auto uses = [&](const char* manager) {
    return std::ranges::any_of(plan.choices,
                               [&](const SystemChoice& choice) { return choice.manager == manager; });
  };
  const bool driver = request.wants(SystemPart::Driver);
  const bool cuda = request.wants(SystemPart::Cuda);
  const bool engine = request.wants(SystemPart::Engine);
  const bool toolkit = request.wants(SystemPart::ContainerToolkit);
  Strings parts = texts_of(request.parts, name_of<SystemPart>);
  const std::string title = parts.empty() ? "packages" : listed(parts);
  parts.emplace_back("packages");
  Node values = Node::map({{"parts", title},
                           {"part_list", join(parts, ",")},
                           {"part_pattern", join(parts, "|")},
                           {"driver_from", shell_word(text_or_empty(request.driver_from))},
                           {"nvcc_glibc", plan.nvcc_glibc.text()},
                           {"nvcc_cuda", plan.nvcc_cuda.text()},
                           {"gpus", listed(texts_of(request.target.gpus, &Gpu::name))},
                           {"arch", name_of(plan.arch)},
                           {"choices", Node::list(plan.choices, choice_values)},
                           {"apt", uses("apt")},
                           {"dnf", uses("dnf")},
                           {"with_driver", driver},
                           {"with_cuda", cuda},
                           {"with_nvidia", driver || cuda},
                           {"with_engine", engine},
                           {"with_toolkit", toolkit},
                           {"with_containers", engine || toolkit},
                           {"least_driver", plan.least_driver.text()},
                           {"exact_branch", request.branch.has_value()},
                           {"engine", shell_word(text_or_empty(request.engine))},
                           {"packages", word_list(request.packages)},
                           {"toolkit_repository", download_values(plan.toolkit_repository)},
                           {"docker_repository", download_values(plan.docker_repository)},
                           {"epel", download_values(plan.epel)},
                           {"podman_cdi", plan.podman_cdi.text()},
                           {"podman_new_spec", plan.podman_new_spec.text()},
                           {"licences", listed(plan.licences)}});
  append(values.items, driver_rule_values(plan.driver_rules).items);
  return {{{"install-system.sh", render_template("system/install-system.sh.mustache", values), true}}, {}};
}

}  // namespace cudaplan
