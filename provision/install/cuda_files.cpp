// CUDA and cuDNN from NVIDIA's own downloads, or from the host.

#include <fmt/core.h>

#include "host/parsers/linux.hpp"
#include "host/probe/binary.hpp"
#include "install/steps.hpp"
#include "os/disk.hpp"
#include "os/machine.hpp"

namespace cudaplan {
namespace {

constexpr size_t max_redist_manifest_bytes = size_t{4} * 1024 * 1024;

/// None in a dry run that would have to download the manifest.
std::vector<SizedDownload> component_archives(InstallContext& context, const InstallCuda& step) {
  if (!step.toolkit || !step.toolkit->components) {
    return {};
  }
  const Components& components = *step.toolkit->components;
  const Source source = context.source(components.manifest);
  if (context.dry_run && source.is_remote()) {
    return {};
  }
  const Fetched manifest = source.is_remote() ? context.obtain(source) : read_local(source);
  return read_manifest(manifest.file.read(0, max_redist_manifest_bytes), components, this_platform.arch);
}

bool loader_finds(const std::string& library) {
  const Machine machine;
  const auto holds_it = [&](const std::string& folder) { return machine.exists(folder + "/" + library); };
  return std::ranges::any_of(search_path_folders(machine.variable("LD_LIBRARY_PATH")), holds_it) ||
         !cached_libraries(machine.read("/etc/ld.so.cache").bytes, library).empty();
}

void run_cuda_installer(InstallContext& context, const InstallCuda& step, const Path& root) {
  const LockedComponent& toolkit = step.toolkit.value();
  const std::string& library = step.installer_library;
  if (!library.empty() && !loader_finds(library)) {
    throw Declined("os-unsupported",
                   {{},
                    "NVIDIA's installer for this CUDA needs " + library + ", which this system lacks",
                    "install the package that has it, or choose another --cuda-source"});
  }
  const Fetched fetched = context.obtain(context.source(toolkit.download.value()));
  // The installer unpacks itself, and then copies.
  require_space(root, 3 * fetched.file.size(), "NVIDIA's installer");
  // The installer reads its own file by name, and the cache's name may be another user's to change.
  const Path installer = root / "installer.run";
  OpenFile::to_write(installer).copy_from(fetched.file);
  make_folders(root / "toolkit");
  Strings command{"sh", installer, "--silent", "--toolkit", "--override", "--tmpdir=" + root.string()};
  for (const std::string& option : toolkit.packages) {
    command.push_back(option + "=" + (root / "toolkit").string());
  }
  context.run_tool({.command = command, .variables = {"DISPLAY"}}, "NVIDIA's installer");
  try_remove(installer);
}

/// The toolkit's components and cuDNN are downloaded and unpacked side by side.
void add_archives(InstallContext& context, const InstallCuda& step, const Path& root) {
  std::vector<Source> sources;
  for (const SizedDownload& archive : component_archives(context, step)) {
    sources.push_back(context.source(archive.download, archive.size));
  }
  const size_t components = sources.size();
  if (step.cudnn) {
    sources.push_back(context.source(step.cudnn->download.value()));
  }
  const std::vector<Unpacked> archives = context.unpack_all(sources, step.static_libraries);
  for (size_t i = 0; i < archives.size(); ++i) {
    const std::string name = sources[i].name();
    place_all(archives[i].tree, name.substr(0, name.find('-')),
              root / (i < components ? "toolkit" : "cudnn"));
  }
}

std::string archives_text(InstallContext& context, const InstallCuda& step) {
  Strings parts;
  if (step.toolkit) {
    Strings names;
    if (context.dry_run) {
      names = texts_of(component_archives(context, step),
                       [](const SizedDownload& archive) { return file_name(archive.download.path); });
    }
    if (names.empty()) {
      names = texts_of(step.toolkit->components.value().names,
                       [](const std::string& name) { return name.substr(0, name.find('|')); });
    }
    parts.push_back(fmt::format("CUDA {} ({})", step.toolkit->version.text(), join(names, ", ")));
  }
  if (step.cudnn) {
    parts.push_back("cuDNN " + step.cudnn->version.text());
  }
  return fmt::format("Install {} from NVIDIA's archives", listed(parts));
}

}  // namespace

void place_all(const Tree& tree, const std::string& name, const Path& folder) {
  make_folders(folder);
  if (!on_same_disk(tree.folder, folder)) {
    require_space(folder, size_of(tree.folder), name);
  }
  for (const Placement& placement : lay_out(tree, name, on_windows ? "bin" : "lib64")) {
    const Item item = settled(folder, placement.item);
    const Path path = folder / item.path;
    if (item.kind == Item::Kind::Folder) {
      make_folders(path);
      continue;
    }
    make_folders(path.parent_path());
    try_remove(path);
    put(item, placement.content, path);
  }
}

std::vector<Action> cuda_actions(InstallContext& context, const InstallCuda& step, const HostParts& host) {
  std::vector<Action> actions;
  InstallCuda archives{.static_libraries = step.static_libraries};
  if (!host.toolkit.empty()) {
    actions.push_back({"Use the CUDA toolkit in " + host.toolkit, [&](const Path& root) {
                         if (!on_windows) {
                           make_link(root / "toolkit", host.toolkit);
                         }
                       }});
  } else if (step.toolkit && step.toolkit->components) {
    archives.toolkit = step.toolkit;
  } else if (step.toolkit && step.toolkit->download) {
    actions.push_back(
        {fmt::format("Run NVIDIA's installer for CUDA {}, without its driver", step.toolkit->version.text()),
         [&context, step](const Path& root) { run_cuda_installer(context, step, root); }});
  }
  if (host.cudnn.empty()) {
    archives.cudnn = step.cudnn;
  } else {
    actions.push_back({"Use the cuDNN in " + folder_name(host.cudnn), [&](const Path& root) {
                         for (const std::string& file : cudnn_files(host.cudnn)) {
                           link_into(root / "cudnn/lib64", file);
                         }
                       }});
  }
  if (archives.toolkit || archives.cudnn) {
    actions.push_back({archives_text(context, archives),
                       [&context, archives](const Path& root) { add_archives(context, archives, root); }});
  }
  return actions;
}

std::vector<SizedDownload> cuda_downloads(InstallContext& context, const InstallCuda& step) {
  std::vector<SizedDownload> downloads = component_archives(context, step);
  if (step.toolkit && step.toolkit->components) {
    downloads.push_back({step.toolkit->components->manifest});
  } else if (step.toolkit && step.toolkit->download) {
    downloads.push_back({*step.toolkit->download});
  }
  if (step.cudnn) {
    downloads.push_back({step.cudnn->download.value()});
  }
  return downloads;
}

}  // namespace cudaplan
