# The project excludes this folder from its default build, so this module must not be generated.
kgen_add_library(optional SPECS optional.kspec)
