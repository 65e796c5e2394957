// What must hold for anything that a decoder accepts. A failed check aborts.
#pragma once

#include "support/sketches.h"

namespace hll::test {

// It must merge alike with every kernel set, count, fold and round-trip.
void check_view(const View& view);

// For stored bytes. The format nibble is forced, so that no run is spent on the other formats.
void check_stored(const uint8_t* data, size_t size, unsigned format);

// For another system's bytes: an export of what they import gives the same registers.
void check_foreign(Bytes bytes, Status (*decode)(Bytes, Sketch*),
                   Status (*encode)(const View&, Output*));

void expect(bool holds, const char* what);

}  // namespace hll::test
