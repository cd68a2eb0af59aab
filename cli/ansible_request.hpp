#pragma once

#include "command.hpp"
#include "model/catalog.hpp"
#include "render/render.hpp"

namespace cudaplan {

/// `generate ansible`, for a lab file or one profile. Throws InputError, Declined or CannotGenerate.
ExitStatus generate_ansible(const Catalog& catalog, const Arguments& arguments, const Setting& setting);

}  // namespace cudaplan
