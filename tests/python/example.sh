#!/usr/bin/env bash
# example.sh PYTHON [checkout]: pip installs examples/python, against an installed kgen or else the checkout.
# shellcheck source=tests/packages/common.sh
source "$KGEN_SOURCE_DIR/tests/packages/common.sh"

python=$1
example=$KGEN_SOURCE_DIR/examples/python
"$python" -c 'import matplotlib, numpy, pip, scikit_build_core' 2>/dev/null || {
    echo "skipped: $python lacks matplotlib, numpy, pip or scikit-build-core"
    exit 77
}

if [[ ${2:-} == checkout ]]; then
    settings=(--config-settings cmake.define.CMAKE_DISABLE_FIND_PACKAGE_kgen=ON)
else
    install_kgen
    cp -R "$example" "$work/example"
    example=$work/example
    settings=(--config-settings "cmake.define.CMAKE_PREFIX_PATH=$prefix" --config-settings cmake.define.KGEN_CUDA=OFF)
fi
run "$python" -m pip install --no-build-isolation --no-index --no-cache-dir --target "$work/site" "${settings[@]}" "$example"
rm -rf "$prefix"

prints $'vec-0.1.0.dist-info\nvec.abi3.so\nvec.pyi' env LC_ALL=C ls "$work/site"
run cat "$work/site/vec-0.1.0.dist-info/WHEEL"
must_say "Tag: cp311-abi3-"

export PYTHONPATH=$work/site
prints "[ 0.  3.  6.  9. 12.] [3. 6.]" "$python" -c '
import numpy, vec
x = numpy.arange(5, dtype="float32")
z = vec.axpy(2.0, x, x)
print(z, vec.within(z, {"low": 1, "high": 9}))'
run "$python" -B "$example/plot_exp.py" --largest 5 --output "$work/exp.png"
must_say "vec on NumPy's arrays, cpu"
[[ -s $work/exp.png ]] || fail "there is no plot"
