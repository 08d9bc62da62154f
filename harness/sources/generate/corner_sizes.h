#pragma once

// Giving a small valid case the sizes that generator 3 seldom has. It stays valid.

#include "harness/case/case.h"
#include "harness/case/choices.h"

namespace opjury::harness {

// No attribute or input that the call can do without, and every number as small as it can be.
void make_smallest(Case& test);

// Sizes from 1 to 3: the digits of `number` in base 3, one for each extent.
void count_up_sizes(uint64_t number, Case& test);

// One extent, or two, of any number of tiles and any remainder.
void make_tiled(Choices& choices, Case& test);

// Every extent but a window's has one value, so that matrices are square.
void make_square(Choices& choices, Case& test);

// One extent just past 2^power, beside as many sizes of 2 or 3 as that many `elements` allow.
// Successive values of `turn` give that extent each role. False where it had to stay shorter.
bool make_long(Choices& choices, uint64_t turn, int power, double elements, Case& test);

}  // namespace opjury::harness
