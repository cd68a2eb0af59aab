#include "render/render.hpp"

#include <fmt/core.h>

namespace cudaplan {

std::span<const Generator> generators() {
  using Runs = Generator::Runs;
  static constexpr std::array all{
      Generator{"dockerfile", "Dockerfile and .dockerignore", Runs::InContainer, render_dockerfile},
      Generator{"bash", "install.sh, which builds the environment without root", Runs::OnLinux, render_bash},
      Generator{"conda", "environment.yml", Runs::OnAnyHost, render_conda},
      Generator{"requirements", "requirements.txt for pip or uv", Runs::OnAnyHost, render_requirements}};
  return all;
}

const Stack& stack_for(const Generator& generator, const Lock& lock) {
  const bool container = generator.runs == Generator::Runs::InContainer;
  const Platform first = lock.stacks.front().platform;
  const Platform wanted{generator.runs == Generator::Runs::OnAnyHost ? first.os : OsFamily::Linux,
                        first.arch};
  const auto serves = [&](const Stack& stack) {
    return stack.platform == wanted && (container ? stack.for_container : stack.for_host);
  };
  if (const Stack* stack = first_where(lock.stacks, serves)) {
    return *stack;
  }
  const auto explains = [&](const Gap& gap) {
    return gap.arch == wanted.arch && gap.for_container == container;
  };
  if (const Gap* gap = first_where(lock.gaps, explains)) {
    throw CannotGenerate(
        fmt::format("no stack fits {}. {}", container ? "a container" : "the host itself", gap->text));
  }
  throw CannotGenerate(
      fmt::format("'{}' is for Linux and WSL2, and the target is native Windows. Use 'generate conda' "
                  "or 'generate requirements', or pass --os wsl2.",
                  generator.kind));
}

}  // namespace cudaplan
