# kgen::std is the whole standard library, and kgen::std_<part> one module of it. A module is compiled only if
# something links it.
add_library(kgen_std INTERFACE)
add_library(kgen::std ALIAS kgen_std)

foreach(part fill convert arith compare math trig float random reduce index order field)
  kgen_add_library(kgen_std_${part} SPECS kg_${part}.kspec EXCLUDE_FROM_ALL)
  add_library(kgen::std_${part} ALIAS kgen_std_${part})
  target_link_libraries(kgen_std INTERFACE kgen_std_${part})
endforeach()
