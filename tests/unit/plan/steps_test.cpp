#include "plan/steps.hpp"

#include <gtest/gtest.h>

#include "plans.hpp"

namespace cudaplan {
namespace {

constexpr const char* torch_flags = "--framework torch==2.5.1";

/// One word for each step that does more than write a file.
std::string step_kinds(const Plan& plan) {
  Strings kinds;
  const Overloaded add{[](const WriteFile& /*step*/) {},
                       [&](const InstallCuda& /*step*/) { kinds.emplace_back("cuda"); },
                       [&](const CreateEnvironment& /*step*/) { kinds.emplace_back("conda"); },
                       [&](const InstallToolchain& /*step*/) { kinds.emplace_back("toolchain"); },
                       [&](const InstallPackages& step) {
                         if (step.compiles()) {
                           kinds.emplace_back("build");
                         } else {
                           kinds.push_back(step.is_own_package ? "own" : step.lists.front());
                         }
                       },
                       [](const SupplyNeeds& /*step*/) {},
                       [&](const LinkFiles& step) { kinds.push_back(step.into); },
                       [&](const LinkPlainNames& /*step*/) { kinds.emplace_back("plain-names"); },
                       [&](const AddStartupModule& step) { kinds.push_back(step.module); },
                       [&](const Activate& /*step*/) { kinds.emplace_back("activate"); },
                       [&](const ProtectPackages& /*step*/) { kinds.emplace_back("protect"); },
                       [&](const CheckStack& /*step*/) { kinds.emplace_back("check"); }};
  for (const InstallStep& step : plan.steps) {
    std::visit(add, step);
  }
  return join(kinds, " ");
}

/// The first word of each line of a support file, but for its comments.
Strings listed_in(const Plan& plan, const std::string& name) {
  Strings lines;
  for (const InstallStep& step : plan.steps) {
    const auto* file = std::get_if<WriteFile>(&step);
    if (file == nullptr || file->name != name) {
      continue;
    }
    for (const std::string_view line : split(file->text, '\n')) {
      if (!line.empty() && !line.starts_with('#')) {
        lines.push_back(words(line).front());
      }
    }
  }
  return lines;
}

/// What a user is told of each step before Activate, and the whole text of each file.
Strings before_activation(const Plan& plan) {
  Strings texts;
  for (const InstallStep& step : plan.steps) {
    if (std::holds_alternative<Activate>(step)) {
      break;
    }
    append(texts, {describe(step), digest_of({step})});
    if (const auto* file = std::get_if<WriteFile>(&step)) {
      texts.push_back(file->text);
    }
  }
  return texts;
}

TEST(Steps, ComeInTheOrderOfTheirNeeds) {
  struct Case {
    const char* flags;
    Project project;
    const char* kinds;
  };
  const std::vector<Case> cases{
      {torch_flags, {}, "conda framework.txt activate protect check"},
      {torch_flags, {.pip = {"rich"}}, "conda framework.txt activate project.txt protect check"},
      {torch_flags, {.requirements = {"r.txt"}}, "conda framework.txt activate framework.txt protect check"},
      {"--framework tf==2.11",
       {},
       "conda framework.txt cuda/lib cuda/bin cuda/nvvm/libdevice activate protect check"},
      {"--framework tf==2.11 --cuda-source archives",
       {},
       "cuda conda framework.txt cuda/lib cuda/bin cuda/nvvm/libdevice activate protect check"},
      {"--framework tf==2.10 --os windows", {}, "conda framework.txt activate protect check"},
  };
  for (const Case& one : cases) {
    EXPECT_EQ(step_kinds(open_plan(one.flags, one.project)), one.kinds) << one.flags;
  }
}

TEST(Steps, NvidiasInstallerNeedsLibxml2FromCuda10_1On) {
  const auto library = [](const std::string& framework) {
    return open_plan("--cuda-source archives --framework " + framework, {})
        .find<InstallCuda>()
        ->installer_library;
  };
  EXPECT_EQ(library("tf==1.15"), "");
  EXPECT_EQ(library("tf==2.1"), "libxml2.so.2");
  EXPECT_EQ(library("tf==2.11"), "libxml2.so.2");
}

TEST(Steps, ALockedPackageIsTheFrameworksOnlyIfEveryProjectHasIt) {
  const Plan plan = locked_plan(
      torch_flags, {"numpy==2.1.3", "nvidia-cudnn-cu12==9.1.0.70", "nvidia-ml-py==12.560.30", "torch==2.5.1",
                    "torchvision==0.20.1", "triton==3.1.0", "tritonclient==2.51.0"});
  EXPECT_EQ(listed_in(plan, "framework.txt"),
            (Strings{"nvidia-cudnn-cu12==9.1.0.70", "torch===2.5.1", "triton==3.1.0"}));
  EXPECT_EQ(listed_in(plan, "dependencies.txt"), Strings{"numpy==2.1.3"});
  EXPECT_EQ(listed_in(plan, "project.txt"),
            (Strings{"nvidia-ml-py==12.560.30", "torchvision===0.20.1", "tritonclient==2.51.0"}));
  EXPECT_EQ(step_kinds(plan), "conda framework.txt activate dependencies.txt project.txt protect check");
}

TEST(Steps, AHostInstallsALocksWheelsInOneRunButForAListThatIsBuilt) {
  Plan plan = locked_plan(torch_flags, {"rich==13.9.4", "numpy==2.1.3", "torch==2.5.1"});
  Stack stack = plan.stack;
  plan.steps = without_layers(plan.steps);
  EXPECT_EQ(step_kinds(plan), "conda framework.txt activate protect check");
  EXPECT_EQ(plan.find<InstallPackages>()->lists,
            (Strings{"framework.txt", "dependencies.txt", "project.txt"}));

  stack.pins.value().python.front().is_built = true;
  plan = make_plan(Catalog(), {}, stack);
  plan.steps = without_layers(plan.steps);
  EXPECT_EQ(step_kinds(plan), "conda framework.txt activate project.txt protect check");
}

Stack with_source_build(const std::string& flags, bool only_builds = true) {
  Profile profile = profile_from(flags);
  profile.nvcc = true;
  Stack stack = std::get<Lock>(resolve(built_in_catalog(), profile)).stacks.front();
  stack.nvcc_only_builds = only_builds;
  stack.extensions = {{.name = "ops", .from = ExtensionOrigin::Source, .build = SourceBuild()}};
  return stack;
}

TEST(Steps, CompilersThatOnlyABuildUsesLeaveTheFrameworksLayerAsItIs) {
  const Project project{.pip = {"ops"}};
  for (const char* flags : {torch_flags, "--framework torch==2.0.1+cu118"}) {
    const Plan plan = make_plan(built_in_catalog(), project, with_source_build(flags));
    EXPECT_EQ(step_kinds(plan), "conda framework.txt activate toolchain build project.txt protect check");
    EXPECT_EQ(before_activation(plan), before_activation(open_plan(flags))) << flags;
  }
  const Plan kept = make_plan(built_in_catalog(), project, with_source_build(torch_flags, false));
  EXPECT_EQ(step_kinds(kept), "conda framework.txt cuda/include activate build project.txt protect check");
}

TEST(Steps, ALockedSourceIsInNoListOfWheels) {
  Stack stack = with_source_build(torch_flags);
  stack.pins = locked_plan(torch_flags, {"ops==1.0", "rich==13.9.4", "torch==2.5.1"}).stack.pins;
  stack.pins.value().python.front().is_built = true;
  const Plan plan = make_plan(built_in_catalog(), {}, stack);
  EXPECT_EQ(step_kinds(plan),
            "conda framework.txt activate project.txt toolchain build unhashed.txt protect check");
  EXPECT_EQ(listed_in(plan, "project.txt"), Strings{"rich==13.9.4"});
  EXPECT_EQ(listed_in(plan, "unhashed.txt"), Strings{"ops==1.0"});
}

TEST(Steps, ALibraryThatAnExtensionOpensIsOnTheLoadersPath) {
  Stack stack = resolved_stack(torch_flags);
  stack.extensions = {{.name = "ctranslate2", .libraries = {"libcublas.so.12"}}};
  const Plan plan = make_plan(built_in_catalog(), {}, stack);
  EXPECT_TRUE(contains(step_kinds(plan), "cuda/lib"));
  EXPECT_TRUE(contains(plan.find<Activate>()->script, R"(LD_LIBRARY_PATH="$_cudaplan_root/cuda/lib)"));
}

TEST(Steps, TheCatalogsWordsBoundTheVisualStudio) {
  const std::vector<std::tuple<const char*, int, int>> cases{{"2017 to 2022 (17.9), unconfirmed", 2017, 2022},
                                                             {"up to 2019, unconfirmed", 0, 2019},
                                                             {"from 2017, unconfirmed", 2017, 9999},
                                                             {"", 0, 9999}};
  for (const auto& [text, first, last] : cases) {
    const YearRange years = visual_studio_years({.windows = WindowsNeeds{.visual_studio = text}});
    EXPECT_EQ(std::pair(years.first, years.last), (std::pair<std::int64_t, std::int64_t>(first, last)))
        << text;
  }
}

TEST(Steps, TheOwnPackageComesLastAndGetsToolsThatCanInstallItEditable) {
  const char* old_torch = "--framework torch==1.9.1 --python 3.9";
  const Project project{.pip = {"rich"}, .own_package = "."};
  const Plan open = open_plan(old_torch, project);
  EXPECT_TRUE(step_kinds(open).ends_with("project.txt own protect check"));
  EXPECT_TRUE(has(listed_in(open, "constraints.txt"), "setuptools<59.6"));
  EXPECT_TRUE(has(listed_in(open_plan(old_torch), "build-constraints.txt"), "setuptools<59.6"));

  const auto tools = [](const Plan& plan) {
    return all_where(listed_in(plan, "build-constraints.txt"),
                     [](const std::string& line) { return name_in(line) == "setuptools"; });
  };
  EXPECT_EQ(tools(open), Strings{});
  Stack stack = locked_plan(old_torch, {"torch==1.9.1"}).stack;
  stack.pins.value().build_tools = {"setuptools<=64.0.3"};
  const Plan locked = make_plan(built_in_catalog(), project, stack);
  EXPECT_EQ(tools(locked), Strings{"setuptools<=64.0.3"});
  EXPECT_TRUE(step_kinds(locked).ends_with("own protect check"));
}

TEST(Steps, NeedsFollowFromTheLocksPackagesAndTheirVersions) {
  const char* cpu = "--framework onnxruntime==1.20.1 --cuda none";
  const auto names = [](const Plan& plan) {
    return texts_of(plan.needs, [](const Need& need) { return need.row.name; });
  };
  EXPECT_EQ(names(locked_plan(cpu, {"gitpython==3.1.43", "soundfile==0.11.0"})),
            (Strings{"Git", "libsndfile"}));
  EXPECT_EQ(names(locked_plan(cpu, {"soundfile==0.13.1", "opencv-python-headless==4.10.0.84"})), Strings{});

  Stack stack = locked_plan(cpu, {"pydub==0.25.1"}).stack;
  stack.pins.value().python.front().is_built = true;
  stack.pins.value().conda.emplace_back("ffmpeg=6.1=0");
  const Plan plan = make_plan(built_in_catalog(), {}, stack);
  EXPECT_EQ(names(plan), (Strings{"C and C++ compilers", "FFmpeg"}));
  EXPECT_EQ(describe(*plan.find<SupplyNeeds>()), "Install C and C++ compilers (for pydub) with micromamba");

  // Conda's Python brings a libgomp, which a wheel does not find.
  stack = locked_plan(cpu, {"lightgbm==4.5.0"}).stack;
  stack.pins.value().conda.emplace_back("libgomp=14.2.0=0");
  EXPECT_NE(make_plan(built_in_catalog(), {}, stack).find<SupplyNeeds>(), nullptr);
}

TEST(Steps, TwoProjectsOnOneStackShareThoseBeforeActivate) {
  const Plan one = locked_plan(torch_flags, {"numpy==2.1.3", "torch==2.5.1"}, {.name = "one"});
  const Plan other =
      locked_plan(torch_flags, {"nvidia-ml-py==12.560.30", "torch==2.5.1", "torchvision==0.20.1"},
                  {.name = "other", .pip = {"torchvision"}, .env = {{"A", "b"}}});
  EXPECT_EQ(before_activation(one), before_activation(other));
  EXPECT_NE(one.digest, other.digest);
  const Plan with_triton = locked_plan(torch_flags, {"torch==2.5.1", "triton==3.1.0"});
  EXPECT_NE(before_activation(one), before_activation(with_triton));
}

TEST(Steps, PipInstallsForAPythonThatUvDoesNotSupport) {
  for (const auto& [python, uses_pip] : {std::pair("3.7", true), {"3.8", false}, {"3.10", false}}) {
    const Plan plan = open_plan(std::string("--framework tf==2.11 --python ") + python);
    const InstallPackages& step = *plan.find<InstallPackages>();
    EXPECT_EQ(has(step.arguments(), "--pip"), uses_pip) << python;
    EXPECT_EQ(describe(step).ends_with(" with pip"), uses_pip) << python;
  }
}

TEST(Steps, TheDigestChangesOnlyWithWhatIsBuilt) {
  struct Case {
    const char* what;
    Project project;
    bool changes;
  };
  const std::vector<Case> cases{
      {"a variable", {.env = {{"A", "b"}}}, true},
      {"a package", {.pip = {"rich"}}, true},
      {"a conda package", {.conda = {"ffmpeg"}}, true},
      {"a requirements file", {.requirements = {"r.txt"}}, true},
      {"the name", {.name = "other"}, false},
      {"a system package", {.system = {"git"}}, false},
      {"the image's settings",
       {.workdir = "/src", .command = {"true"}, .ports = {"80"}, .steps = {"true"}},
       false},
  };
  const std::string plain = open_plan(torch_flags).digest;
  for (const Case& one : cases) {
    EXPECT_EQ(open_plan(torch_flags, one.project).digest != plain, one.changes) << one.what;
  }
  EXPECT_NE(open_plan(torch_flags, {.env = {{"A", "b"}}}).digest,
            open_plan(torch_flags, {.env = {{"A", "c"}}}).digest);
  EXPECT_EQ(digest_of({WriteFile{installer_script, "old"}}), digest_of({WriteFile{installer_script, "new"}}));
}

TEST(Steps, TheInstallersArguments) {
  using Mode = InstallPackages::Mode;
  Download index;
  index.mirror = "MIRROR";
  index.origin = "https://example.com/whl";
  index.path = "cu118";
  const std::vector<std::pair<InstallPackages, Strings>> cases{
      {{.lists = {"a.txt", "b.txt"}}, {"a.txt", "b.txt"}},
      {{.mode = Mode::Hashed, .lists = {"a.txt"}}, {"a.txt", "--require-hashes"}},
      {{.mode = Mode::NoDeps, .only_index = index},
       {"--no-deps", "--index=${MIRROR:-https://example.com/whl}/cu118"}},
      {{.extra_indexes = {index}, .secrets = {"TOKEN"}},
       {"--extra-index=${MIRROR:-https://example.com/whl}/cu118", "--variable=TOKEN"}},
      {{.project_lists = {"r.txt"}, .project_paths = {"./lib"}}, {"--requirement=r.txt", "--path=./lib"}},
      {{.build_variables = {{"MAX_JOBS", "4"}, {"FLAGS", "-a -b=c"}}, .takes_built = true},
       {"--build-variable=MAX_JOBS=4", "--build-variable=FLAGS=-a -b=c", "--built"}},
  };
  for (const auto& [step, arguments] : cases) {
    EXPECT_EQ(step.arguments(), arguments);
  }
}

TEST(Steps, AnIsolatedBuildMayTakeAnyNumPy) {
  const Plan plan = open_plan("--framework tf==2.11");
  Strings constraints = listed_in(plan, "constraints.txt");
  EXPECT_EQ(std::erase_if(constraints, [](const std::string& line) { return line.starts_with("numpy"); }), 1);
  EXPECT_FALSE(constraints.empty());
  EXPECT_EQ(listed_in(plan, "build-constraints.txt"), constraints);
}

}  // namespace
}  // namespace cudaplan
