list(APPEND sources
  nightly/comparison.cpp
  nightly/corpus.cpp
  nightly/kinship.cpp
  nightly/known.cpp
  nightly/merge.cpp
  nightly/parts.cpp
  nightly/unfinished.cpp)
