/* RAII wrappers of kgen's arrays and streams, for C++17. They are move-only, and convert implicitly to the
 * arguments of ops and of kgen.h's functions. A member that fails throws kg::error, and leaves its object
 * unchanged. Wrap any other call in kg::check to get the same exception. */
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

/* A failure's status, and as what() a copy of the thread's kg_error(). */
class error : public std::runtime_error {
  public:
    explicit error(kg_status status) : std::runtime_error(kg_error()), status_(status) {}
    kg_status status() const noexcept { return status_; }

  private:
    kg_status status_;
};

/* Throws kg::error unless the status is KG_OK. */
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

/* The kg_dtype of a C++ type, or KG_NONE. Specialise it for a spec's struct:
 *
 * template <> inline constexpr kg_dtype kg::dtype_of<m_Point> = m_Point_dtype; */
template <class T> inline constexpr kg_dtype dtype_of = detail::find_dtype<T>();

/* Owns a new stream on a GPU; for KG_CPU it holds NULL. It must outlive the arrays that use it. The
 * destructor does not wait, and is safe during a capture. */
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

/* Owns a kg_array, and frees it in the order of a stream. That should be the stream on which its ops run, or
 * the memory could be reused while they still need it. */
class array {
  public:
    /* An empty array, to pass as an output that the op allocates. */
    explicit array(kg_stream stream = nullptr) noexcept : stream_(stream) {}
    /* Takes ownership of whatever `taken` owns, and leaves that empty. A view stays a view. */
    explicit array(kg_array &&taken, kg_stream stream = nullptr) noexcept
        : value_(std::exchange(taken, {})), stream_(stream) {}
    /* Allocates a row-major array with uninitialised elements, as kg_new does. */
    array(kg_dtype dtype, kg_device device, std::initializer_list<int64_t> shape, kg_stream stream = nullptr)
        : stream_(stream) {
        check(kg_new(dtype, device, int(shape.size()), shape.begin(), &value_, stream));
    }

    /* Returns a view of the caller's row-major memory, which must outlive it. */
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
    /* Deleted, because `if (a)` would otherwise test the pointer above and always be true. */
    explicit operator bool() const = delete;

    bool empty() const noexcept { return value_.dtype == KG_NONE && value_.ndim == 0; }
    kg_stream stream() const noexcept { return stream_; }

    /* Moves the array to another stream of its GPU, which is made to run after all the work that the old
     * stream holds now. The host does not wait. */
    void use_on(kg_stream next) {
        if (value_.device != KG_CPU) check(kg_stream_after(next, stream_));
        stream_ = next;
    }
    /* Frees the memory in stream order, and leaves the array empty. */
    void reset() { check(kg_free(&value_, stream_)); }
    /* Gives up ownership and leaves the array empty. The caller passes the result to kg_free. */
    [[nodiscard]] kg_array release() noexcept { return std::exchange(value_, {}); }

    /* These call kg_similar, kg_to, kg_length and kg_item on the array's stream, and wait where those do. */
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
