# What kernels call on the CPU back end. It takes one header from there, and links nothing of it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tlx_cpu MODULE ${sources})
target_include_directories(tlx_cpu PRIVATE ../src ../../../backend/cpu/include)
target_compile_features(tlx_cpu PRIVATE cxx_std_17)
target_compile_options(tlx_cpu PRIVATE
  -O2 -Wall -fno-exceptions -fvisibility=hidden -ffunction-sections -fdata-sections
)
target_link_options(tlx_cpu PRIVATE
  -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL LINKER:--gc-sections
)
install(TARGETS tlx_cpu LIBRARY DESTINATION triton_graft_tlx COMPONENT runtime)
