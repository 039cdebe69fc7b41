/* Arrays and streams that free themselves, for C++17. They pass to ops and to kgen.h's functions as they are.
 * What fails here throws kg::error; kg::check does the same for any other call. */
#ifndef KGEN_KGEN_HPP
#define KGEN_KGEN_HPP
#include <complex>
#include <initializer_list>
#include <kgen/kernel/embed.h>
#include <kgen/kgen.h>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace kg {

class error : public std::runtime_error {
  public:
    explicit error(kg_status status) : std::runtime_error(kg_error()), status_(status) {}
    kg_status status() const noexcept { return status_; }

  private:
    kg_status status_;
};

inline void check(kg_status status) {
    if (status != KG_OK) throw error(status);
}

namespace detail {
template <class T, class... Any> constexpr bool is_any = (std::is_same_v<T, Any> || ...);

template <class T> constexpr kg_dtype find_dtype() {
    if constexpr (is_any<T, bool>) return KG_BOOL;
    if constexpr (std::is_integral_v<T> && sizeof(T) <= 8)
        return (std::is_signed_v<T> ? KG_I8 : KG_U8) + (sizeof(T) == 8 ? 3 : sizeof(T) / 2);
    if constexpr (is_any<T, kg_f16>) return KG_F16;
    if constexpr (is_any<T, kg_bf16>) return KG_BF16;
    if constexpr (is_any<T, float>) return KG_F32;
    if constexpr (is_any<T, double>) return KG_F64;
    if constexpr (is_any<T, kg_c64, std::complex<float>>) return KG_C64;
    if constexpr (is_any<T, kg_c128, std::complex<double>>) return KG_C128;
    return KG_NONE;
}
} // namespace detail

/* For a spec's struct: template <> inline constexpr kg_dtype kg::dtype_of<m_Point> = m_Point_dtype; */
template <class T> inline constexpr kg_dtype dtype_of = detail::find_dtype<T>();

/* A stream of its own on a GPU, or none for the CPU. It must outlive the arrays that use it. */
class stream {
  public:
    explicit stream(kg_device device) { check(kg_stream_new(device, &handle_)); }
    stream(stream &&other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
    stream &operator=(stream other) noexcept {
        std::swap(handle_, other.handle_);
        return *this;
    }
    ~stream() { kg_stream_free_later(handle_); }

    operator kg_stream() const &noexcept { return handle_; }
    operator kg_stream() && = delete; /* the handle would outlive the stream */
    void sync() const {
        if (handle_) check(kg_sync(handle_));
    }

  private:
    kg_stream handle_ = nullptr;
};

/* A kg_array and the stream in whose order it is freed, which should be the one that its ops run on. */
class array {
  public:
    /* Empty: an output for an op to allocate. */
    explicit array(kg_stream stream = nullptr) noexcept : stream_(stream) {}
    /* Takes over what `taken` owns, if it is no view, and leaves it empty. */
    explicit array(kg_array &&taken, kg_stream stream = nullptr) noexcept
        : value_(std::exchange(taken, {})), stream_(stream) {}
    /* Row-major, with its elements unset. */
    array(kg_dtype dtype, kg_device device, std::initializer_list<int64_t> shape, kg_stream stream = nullptr)
        : stream_(stream) {
        check(kg_new(dtype, device, int(shape.size()), shape.begin(), &value_, stream));
    }

    /* Shows the caller's row-major memory, and does not own it. */
    template <class T>
    static array wrap(T *data, kg_device device, std::initializer_list<int64_t> shape,
                      kg_stream stream = nullptr) noexcept {
        return array(kg_wrap(data, dtype<T>(), device, int(shape.size()), shape.begin(), nullptr), stream);
    }

    array(array &&other) noexcept : array(other.release(), other.stream_) {}
    array &operator=(array other) noexcept {
        std::swap(value_, other.value_);
        std::swap(stream_, other.stream_);
        return *this;
    }
    ~array() { kg_free(&value_, stream_); }

    operator kg_array *() &noexcept { return &value_; }
    operator const kg_array *() const &noexcept { return &value_; }
    const kg_array *operator->() const noexcept { return &value_; }
    /* Else `if (a)` would test the pointer above. */
    explicit operator bool() const = delete;

    bool empty() const noexcept { return value_.dtype == KG_NONE && value_.ndim == 0; }
    kg_stream stream() const noexcept { return stream_; }

    /* Hands it to another stream of its GPU, which then runs after all that the old one holds. No wait. */
    void use_on(kg_stream next) {
        if (value_.device != KG_CPU) check(kg_stream_after(next, stream_));
        stream_ = next;
    }
    /* Frees it now, and leaves it empty. */
    void reset() { check(kg_free(&value_, stream_)); }
    /* The caller frees the result. */
    [[nodiscard]] kg_array release() noexcept { return std::exchange(value_, {}); }

    /* As kg_similar, kg_to, kg_length and kg_item, on its own stream. */
    array similar() const {
        array result(stream_);
        check(kg_similar(&value_, result, stream_));
        return result;
    }
    array to(kg_device device) const {
        array result(stream_);
        check(kg_to(&value_, device, result, stream_));
        return result;
    }
    int64_t length() const {
        int64_t result = 0;
        check(kg_length(&value_, &result, stream_));
        return result;
    }
    template <class T> T item() const {
        T result{};
        check(kg_item(&value_, dtype<T>(), &result, stream_));
        return result;
    }

  private:
    template <class T> static constexpr kg_dtype dtype() {
        static_assert(dtype_of<std::remove_cv_t<T>> != KG_NONE, "kg::dtype_of does not know this type");
        return dtype_of<std::remove_cv_t<T>>;
    }

    kg_array value_{};
    kg_stream stream_;
};

} // namespace kg
#endif
