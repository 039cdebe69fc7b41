# Builds `app` against an installed kgen, which pkg-config must be able to find. `make CUDA=no` needs no nvcc.

PKG_CONFIG ?= pkg-config
NVCC ?= nvcc
CFLAGS ?= -O2 -Wall -Wextra

about_kgen = $(shell $(PKG_CONFIG) $1 kgen)
ifeq ($(call about_kgen,--modversion),)
$(error pkg-config cannot find kgen: add its lib/pkgconfig to PKG_CONFIG_PATH)
endif
KGEN := $(call about_kgen,--variable=kgen)
CUDA := $(call about_kgen,--variable=cuda)
KERNEL_CFLAGS := $(call about_kgen,--variable=kernel_cflags)
KERNEL_NVCCFLAGS := $(call about_kgen,--variable=kernel_nvccflags)
NVCCFLAGS ?= $(call about_kgen,--variable=gencode)
INCLUDES := -Igenerated $(call about_kgen,--cflags)
LIBRARIES := $(call about_kgen,--libs) -Wl,-rpath,$(call about_kgen,--variable=libdir)

# A module is named after its file.
SPECS := $(wildcard specs/*.kspec)
MODULES := $(SPECS:specs/%.kspec=generated/%.kg)
SOURCES := $(MODULES:=.c)
ifeq ($(CUDA),yes)
SOURCES += $(MODULES:=.cu)
LIBRARIES += -Wl,-rpath,$(call about_kgen,--variable=cudalibdir)
else
KGEN_FLAGS := --cpu-only
endif

app: main.o $(SOURCES:=.o)
	$(CC) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

# kgen rewrites only the files that change, so only those are compiled again.
GENERATED := $(SOURCES) $(MODULES:=.h)
generated/stamp: $(SPECS) $(if $(filter-out $(wildcard $(GENERATED)),$(GENERATED)),missing)
	$(KGEN) $(KGEN_FLAGS) specs/*.kspec
	touch $@
$(GENERATED): generated/stamp ;

main.o: main.c $(MODULES:=.h)
	$(CC) $(CFLAGS) $(INCLUDES) -c -o $@ $<
%.kg.c.o: %.kg.c %.kg.h
	$(CC) $(CFLAGS) $(KERNEL_CFLAGS) $(INCLUDES) -c -o $@ $<
%.kg.cu.o: %.kg.cu %.kg.h
	$(NVCC) $(NVCCFLAGS) $(KERNEL_NVCCFLAGS) $(INCLUDES) -c -o $@ $<

clean:
	rm -rf app main.o generated
.PHONY: clean missing
