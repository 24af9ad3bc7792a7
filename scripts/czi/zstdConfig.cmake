# Offers only the shared zstd. Debian's static one can't be linked into a Python module.
find_library(ZSTD_SHARED libzstd.so REQUIRED)
add_library(zstd::libzstd_shared SHARED IMPORTED)
set_target_properties(zstd::libzstd_shared PROPERTIES IMPORTED_LOCATION "${ZSTD_SHARED}")
