if(KGEN_URL)
  include(FetchContent)
  FetchContent_Declare(kgen GIT_REPOSITORY "${KGEN_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(kgen)
else()
  find_package(kgen ${WANTED_VERSION} REQUIRED)
endif()

kgen_add_library(kernels SPECS vec.kspec)
