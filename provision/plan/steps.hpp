#pragma once

// The steps that build a stack. install/ runs them, and generate/ prints them for sh and for PowerShell.
// All that they make goes under one root folder:
//
//   env/       a conda environment with Python, conda packages and wheels
//   toolkit/   a whole CUDA toolkit, or a symlink to the host's or the image's
//   cudnn/     NVIDIA's cuDNN archive, unpacked
//   cuda/      symlinks to the CUDA files that lie scattered in env/ and cudnn/
//   system/    programs and libraries that a host lacks, from conda's channel
//   toolchain/ nvcc and g++ from conda's channel, where only the source builds use them
//   cudaplan/  the support files: lists of packages, and the scripts of templates/stack
//
// Windows has no symlinks: `toolkit` stands for the host's folder, and there is no cuda/. An image keeps the
// support files in the root itself.

#include <variant>

#include "lock/lock.hpp"

namespace cudaplan {

inline constexpr const char* support_folder = "cudaplan";
inline constexpr const char* installer_script = "run_uv.py";
inline constexpr const char* builder_script = "build_wheels.py";
inline constexpr const char* protect_script = "protect.py";
inline constexpr const char* conda_list = "conda.txt";
inline constexpr const char* toolchain_list = "toolchain.txt";
inline constexpr const char* build_settings_name = "builds.json";
/// Among the support files: the wheels of `builder_script`, and the log of a build that has failed.
inline constexpr const char* built_folder = "built";
inline constexpr const char* build_log = "build.log";
/// The folder that holds conda's channels, at a site that has a copy of them.
inline constexpr const char* channels_mirror = "CUDAPLAN_CONDA_MIRROR";
/// Holds only libraries that the host lacks, so it can be on the loader's path.
inline constexpr const char* supplied_libraries = "system/lib";
/// Its folders are made after the settings that name them are written.
inline constexpr const char* windows_packages = "env/Lib/site-packages/";
/// A file in the root of a stack that has passed its check. It holds `built_by_script` if install.sh built
/// it.
inline constexpr const char* complete_marker = ".complete";
inline constexpr const char* built_by_script = "install.sh";

/// A file in the root of a stack on a Linux host, by which a modulefile finds it. It holds `Plan::version`.
inline constexpr const char* version_file = "version";

/// Writes a support file.
struct WriteFile {
  std::string name;
  std::string text;
  bool is_list =
      false;  // It holds users' text, and decides what is installed. Any other is a script of ours.
};

/// Fills toolkit/ and cudnn/. A toolkit with no download is the host's or the image's. Where NVIDIA has both,
/// cudaplan itself takes the few archives that it needs, and a shell, which cannot read their manifest, runs
/// the installer.
struct InstallCuda {
  std::optional<LockedComponent> toolkit;
  std::optional<LockedComponent> cudnn;
  bool static_libraries = false;  // Only a compiler has a use for them, and they are half of the size.
  std::string installer_library;  // If there is one, the toolkit's installer does not start without it.
};

/// Makes env/ with micromamba, from the support file `conda_list`. micromamba lists each environment in
/// ~/.conda/environments.txt, and has no switch against that, so the line is taken out again.
struct CreateEnvironment {
  std::string summary;
  /// A lock's builds are not solved again, since a channel may change what it says of them.
  bool is_pinned = false;
  std::string channel;
  std::optional<Download> micromamba;
  Strings other_channels;  // By name, after `channel`.

  /// For micromamba, but for the channels.
  [[nodiscard]] Strings options() const;
};

/// Installs the compilers that only the source builds use. No variable of the stack names them, and no image
/// or bundle holds them.
struct InstallToolchain {
  std::optional<InstallCuda> cuda;
  std::optional<CreateEnvironment> environment;  // Makes toolchain/, from the support file `toolchain_list`.
};

/// Something that the stack's packages need of the system.
struct Need {
  /// One of packages.system that the catalog does not know has no programs, libraries or conda packages.
  SystemNeed row;
  Strings needed_by;
  bool is_for_building = false;  // Ready wheels can be installed and imported without it.

  /// What must be there, as templates/common/needs.mustache takes it: "program:git".
  [[nodiscard]] Strings items() const;
};

/// Puts those of the needs that a host lacks into system/. They have a conda environment of their own, so a
/// lock's builds stay as they are. An image installs the distribution's packages instead.
struct SupplyNeeds {
  std::vector<Need> needs;
  std::string patcher;  // The conda package with patchelf, which a library needs.
};

/// Installs Python packages into env/, with `installer_script`.
struct InstallPackages {
  enum class Mode {
    Solve,   // With their dependencies, within the constraints.
    Hashed,  // Only the listed files, by their hashes.
    NoDeps,  // Only the listed packages.
    Build,   // None: `builder_script` compiles those of `build_settings_name` into `built_folder`.
  };

  std::string summary;
  Mode mode = Mode::Solve;
  Strings lists;                       // Support files.
  Strings project_lists;               // The project's own requirements files.
  Strings project_paths;               // Its folders and wheels, as pip's arguments.
  std::optional<Download> only_index;  // In place of the usual index.
  std::vector<Download> extra_indexes;
  std::optional<Download>
      wheels_at;    // A maker's wheel, or page of wheels, that the lists name by a variable.
  Strings secrets;  // The variables that the lists name as ${NAME}.
  std::vector<Variable> build_variables;
  bool takes_built = false;    // The wheels in `built_folder` stand for the lines that name their sources.
  bool only_wheels = false;    // Nothing is built, so the step need not wait for Activate.
  bool uses_pip = false;       // uv does not support this Python.
  bool reads_folders = false;  // The project's, and not only its requirements files.
  bool is_own_package = false;
  std::optional<Date> published_by;

  [[nodiscard]] bool reads_project() const { return reads_folders || !project_lists.empty(); }
  [[nodiscard]] bool compiles() const { return mode == Mode::Build; }
  [[nodiscard]] const char* script() const { return compiles() ? builder_script : installer_script; }
  /// For that script. A back end adds only where the cache and the project are, and how to link.
  [[nodiscard]] Strings arguments() const;
};

/// Makes a relative symlink in `into` to each file or folder under `from` whose path matches.
struct LinkFiles {
  Strings from;
  std::string pattern;  // For the end of a path, in what RE2 and POSIX's extended syntax share.
  std::string into;
  bool only_files = false;
};

/// Gives each library in `folder` its name without a version too: libcudnn.so beside libcudnn.so.8.
struct LinkPlainNames {
  std::string folder;
};

/// Has env/'s Python import this support file as it starts, on a host and in an image alike. Linux only.
struct AddStartupModule {
  std::string module;
  std::string site_packages;
};

/// Puts the plan's variables in effect, for the later steps and for the stack's users. A host gets these
/// files. An image has ENV instead.
struct Activate {
  std::string script;              // As activation_script gives it. Windows has a file of settings instead.
  std::vector<WriteFile> modules;  // Support files that Python imports when it starts.
  std::string pth_file;            // Where the file that says so goes on Linux, and its text.
  std::string pth_text;
};

/// Adds these packages' own requirements to the constraints, with `protect_script`.
struct ProtectPackages {
  Strings names;
};

/// Makes the support file `check_script_name` a program of env/, and runs its checks that need no GPU.
struct CheckStack {
  bool import_needs_driver = false;
  bool checks_project = false;  // Its imports are tried last. A failure there leaves the stack in place.
};

using InstallStep =
    std::variant<WriteFile, InstallCuda, CreateEnvironment, SupplyNeeds, InstallToolchain, InstallPackages,
                 LinkFiles, LinkPlainNames, AddStartupModule, Activate, ProtectPackages, CheckStack>;

/// "Install …", for a user. Empty for a step that takes no time.
std::string describe(const InstallStep& any);

/// Whether the step is the one that compiles.
bool is_source_build(const InstallStep& any);

/// The same steps for a host, which has no layers to share. One run takes all of a lock's wheels there, so
/// that uv downloads the small ones beside the large.
std::vector<InstallStep> without_layers(std::vector<InstallStep> steps);

/// The same steps for a bundle, whose wheels are all installed by the first step that installs any.
std::vector<InstallStep> from_bundle(const std::vector<InstallStep>& steps);

/// The name at the start of a requirement, a constraint, a lock's line or a conda package.
std::string name_in(const std::string& line);

/// A digest of all that decides what the steps build. Our Python scripts do not count.
std::string digest_of(const std::vector<InstallStep>& steps);

/// The steps that gather the CUDA libraries, ptxas and libdevice of these folders in cuda/.
std::vector<LinkFiles> cuda_links(const Strings& from);

/// The line of a .pth file on Windows that imports the module of the settings, and these.
std::string windows_imports(const std::vector<WriteFile>& modules);

/// For std::visit, with one lambda for each kind of step.
template <typename... Visitors>
struct Overloaded : Visitors... {  // NOLINT(misc-multiple-inheritance)
  using Visitors::operator()...;
};
template <typename... Visitors>
Overloaded(Visitors...) -> Overloaded<Visitors...>;

}  // namespace cudaplan
