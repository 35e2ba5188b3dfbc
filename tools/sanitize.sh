# Sanitizers and fuzzing, for ./dev to source. Each kind of instrumentation has a build of its own under build/.

readers=(pir_json pdmodel pdiparams ir_text)

# build_sanitized NAME SANITIZERS TARGET
build_sanitized() {
  local folder=$root/build/$1
  require_build_packages
  require_packages "clang-19|clang" "libclang-rt-19-dev|libclang-rt-dev"
  [[ -f $folder/build.ninja ]] || cmake -S "$root" -B "$folder" -G Ninja -DPIRAGUA_TESTS=ON -DPIRAGUA_LIBRARY=OFF \
    -DPIRAGUA_SANITIZE="$2" -DCMAKE_CXX_COMPILER="$(first_program clang++-19 clang++)"
  locked "$1" run_ninja "$folder" "$3"
}

run_sanitizers() {
  local kind
  (($# > 0)) || set -- address thread
  use_local_kernel_cache
  for kind; do
    case $kind in
      address)
        require_packages pocl-opencl-icd ocl-icd-libopencl1
        build_sanitized address address,undefined piragua_tests
        UBSAN_OPTIONS=print_stacktrace=1 LSAN_OPTIONS=suppressions=$root/tests/cpp/foreign_leaks.txt \
          "$root/build/address/piragua_tests" --gtest_brief=1
        ;;
      thread)
        build_sanitized thread thread piragua_tests
        # ThreadSanitizer refuses the wide address randomisation of recent kernels.
        TSAN_OPTIONS=halt_on_error=1 setarch -R "$root/build/thread/piragua_tests" --gtest_brief=1 \
          --gtest_filter='Pool.*:Threads.*'
        ;;
      *) fail "there is no sanitizer '$kind'; there are address and thread" ;;
    esac
  done
}

run_fuzzer() {
  local reader seconds=600 work=$root/build/fuzz
  if [[ ${1:-} == --seconds ]]; then
    [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || fail "--seconds needs a positive number"
    seconds=$2 && shift 2
  fi
  (($# > 0)) || set -- "${readers[@]}"
  for reader; do
    [[ " ${readers[*]} " == *" $reader "* ]] || fail "there is no reader '$reader'; there are ${readers[*]}"
  done
  build python_module
  build_sanitized address address,undefined piragua_fuzzer
  PYTHONPATH=$root/tests "$python" -m fuzz.seeds "$work/seeds" "$("$root/tools/environment.sh" paddle)"
  for reader; do
    mkdir -p "$work/corpus/$reader" "$work/finds/$reader"
    PIRAGUA_FUZZ_READER=$reader UBSAN_OPTIONS=print_stacktrace=1 "$root/build/address/piragua_fuzzer" \
      -max_total_time="$seconds" -timeout=10 -max_len=20000 -verbosity=0 -print_final_stats=1 \
      -dict="$work/seeds/$reader.dict" -artifact_prefix="$work/finds/$reader/" \
      "$work/corpus/$reader" "$work/seeds/$reader"
  done
}
