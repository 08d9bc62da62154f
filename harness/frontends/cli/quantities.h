#pragma once

#include <cstdint>
#include <string>

#include "reports/report.h"

namespace opjury::harness {

// Option values. Each throws BadInput that names `option`.

// "90s", "500ms", "2m", "1.5h", "1h30m", or plain seconds. Above 0.
double parse_seconds(const std::string& option, const std::string& text);

// "512M", "4G" or plain bytes.
int64_t parse_bytes(const std::string& option, const std::string& text);

// Decimal, so that "010" is ten. "1_000_000" and "1e6" work too.
uint64_t parse_count(const std::string& option, const std::string& text, uint64_t least,
                     uint64_t most);

// "0.9" or "90%".
double parse_share(const std::string& option, const std::string& text);

// "2/8"
reports::Shard parse_shard(const std::string& option, const std::string& text);

}  // namespace opjury::harness
