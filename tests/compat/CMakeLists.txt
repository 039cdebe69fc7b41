# What was written for an earlier kgen must still work. If a test here fails, mend kgen, not the version's folder.
# A later version adds a folder for what it adds.

# A sanitizer would show nothing here that the other tests do not.
if(KGEN_SANITIZE)
  return()
endif()

find_package(Python3 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(Python3_FOUND AND NOT CMAKE_CROSSCOMPILING)
  set(WITH_PYTHON ON)
endif()
add_subdirectory(0.1)

function(add_compat_test name labels environment)
  add_test(NAME compat.${name} COMMAND ${ARGN})
  set_tests_properties(compat.${name} PROPERTIES LABELS "compat;${labels}" SKIP_RETURN_CODE 77 TIMEOUT 300
                       ENVIRONMENT "OMP_WAIT_POLICY=passive;CC=${CMAKE_C_COMPILER};${environment}")
endfunction()

set(here ${CMAKE_CURRENT_SOURCE_DIR})
add_compat_test(interface cpu "" ${here}/interface.sh $<TARGET_FILE:kgen> ${here}/0.1)
add_compat_test(command cpu "" ${here}/0.1/command.sh $<TARGET_FILE:kgen>)
add_compat_test(abi cpu "" ${here}/abi.sh)
add_compat_test(mismatch cpu "" ${here}/mismatch.sh $<TARGET_FILE:kgen> $<TARGET_FILE:kgen_runtime_shared>)
add_compat_test(calls.cpu cpu KG_DEVICE=cpu frozen_calls)
if(KGEN_WITH_CUDA)
  add_compat_test(calls.gpu gpu "" ${here}/on_gpu.sh $<TARGET_FILE:frozen_calls>)
endif()
if(WITH_PYTHON)
  add_compat_test(python "cpu;python" PYTHONPATH=$<TARGET_FILE_DIR:frozen_python>
                  Python3::Interpreter -B ${here}/0.1/programs/frozen_calls.py)
endif()
