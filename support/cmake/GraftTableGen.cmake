# Runs mlir-tblgen. Outputs go under GRAFT_GENERATED_DIR, which is on the include path.

function(_graft_tablegen outputs source output)
  get_filename_component(source "${source}" ABSOLUTE)
  get_filename_component(source_dir "${source}" DIRECTORY)
  set(output "${GRAFT_GENERATED_DIR}/${output}")
  get_filename_component(output_dir "${output}" DIRECTORY)
  file(MAKE_DIRECTORY "${output_dir}")
  add_custom_command(OUTPUT "${output}"
    COMMAND "${GRAFT_MLIR_ROOT}/bin/mlir-tblgen" ${ARGN} "${source}" -o "${output}"
      -d "${output}.d" -I "${source_dir}" -I "${GRAFT_SDK_DIR}/include"
      -I "${GRAFT_MLIR_ROOT}/include"
    DEPENDS "${source}" DEPFILE "${output}.d" COMMENT "" VERBATIM)
  set(${outputs} ${${outputs}} "${output}" PARENT_SCOPE)
endfunction()

# Gives PREFIX{Dialect,Enums,Types,Ops}.{h,cpp}.inc.
function(_graft_dialect_tables outputs source prefix)
  set(names Dialect Enums Types Ops)
  set(generators dialect enum typedef op)
  set(files)
  # A file that includes TTBase.td sees two dialects, and the types of both.
  file(READ "${source}" text)
  set(own)
  if(text MATCHES ": *Dialect *{[^}]*let name *= *\"([^\"]+)\"")
    set(own -dialect=${CMAKE_MATCH_1} -typedefs-dialect=${CMAKE_MATCH_1})
  endif()
  foreach(name generator IN ZIP_LISTS names generators)
    _graft_tablegen(files "${source}" ${prefix}${name}.h.inc -gen-${generator}-decls ${own})
    _graft_tablegen(files "${source}" ${prefix}${name}.cpp.inc -gen-${generator}-defs ${own})
  endforeach()
  set(${outputs} ${files} PARENT_SCOPE)
endfunction()

# PASSES X.td gives X.h.inc, with registerPasses(). DIALECT Y.td gives Y*.inc.
function(_graft_extension_tables outputs name passes dialect)
  set(tables)
  if(dialect)
    get_filename_component(stem "${dialect}" NAME_WE)
    _graft_dialect_tables(tables "${dialect}" ${stem})
  endif()
  if(passes)
    get_filename_component(stem "${passes}" NAME_WE)
    _graft_tablegen(tables "${passes}" ${stem}.h.inc -gen-pass-decls)
  endif()
  set(${outputs} ${tables} PARENT_SCOPE)
endfunction()
