// A vector in GPU memory that queues all its work on one stream, and waits only when the host reads its
// elements. (thrust::device_vector, whatever its allocator, fills and copies on the default stream and waits
// each time.)
//
// The vector owns its elements. The stream stays the caller's, and must outlive it. A failure throws:
// std::bad_alloc for memory, std::out_of_range for an index, and a std::runtime_error for the rest, such as a
// copy to or from the host during a capture.
#ifndef KGEN_THRUST_VECTOR_CUH
#define KGEN_THRUST_VECTOR_CUH
#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <kgen/kernel/embed.h>
#include <kgen/thrust/allocator.cuh>
#include <stdexcept>
#include <string>
#include <thrust/copy.h>
#include <thrust/fill.h>
#include <utility>
#include <vector>

namespace kgen {

// Pass this in place of a value to leave the new elements uninitialised.
inline constexpr struct no_init_t {
} no_init;

template <class T> class vector {
    template <class Iterator> using if_iterator = typename std::iterator_traits<Iterator>::iterator_category;

  public:
    using value_type = T;
    using size_type = size_t;
    using difference_type = ptrdiff_t;
    using allocator_type = allocator<T>;
    using pointer = thrust::device_ptr<T>;
    using const_pointer = thrust::device_ptr<const T>;
    using iterator = pointer;
    using const_iterator = const_pointer;
    static_assert(std::is_trivially_destructible_v<T>, "elements are moved as bytes, and never destroyed");

    // A proxy for one element. Reading it waits for the stream; writing it does not.
    class reference {
      public:
        operator T() const { return std::as_const(owner_)[index_]; }
        reference &operator=(const T &value) {
            return owner_.fill(owner_.checked(index_), index_ + 1, value), *this;
        }
        reference &operator=(const reference &other) { return *this = T(other); }
        reference(const reference &) = default;

      private:
        friend vector;
        reference(vector &owner, size_t index) : owner_(owner), index_(index) {}
        vector &owner_;
        size_t index_;
    };

    vector() = default;
    explicit vector(stream_ref stream) : allocator_(stream) {}
    explicit vector(size_t count, stream_ref stream = {}) : vector(count, T(), stream) {}
    vector(size_t count, const T &value, stream_ref stream = {}) : vector(stream) { resize(count, value); }
    vector(size_t count, no_init_t, stream_ref stream = {}) : vector(stream) { resize(count, no_init); }
    template <class Iterator, class = if_iterator<Iterator>>
    vector(Iterator first, Iterator last, stream_ref stream = {}) : vector(stream) {
        assign(first, last);
    }
    vector(std::initializer_list<T> values, stream_ref stream = {})
        : vector(values.begin(), values.end(), stream) {}
    vector(const std::vector<T> &values, stream_ref stream = {}) : vector(stream) { *this = values; }
    vector(const vector &other) : vector(other.allocator_, 0) { *this = other; }
    vector(vector &&other) noexcept : allocator_(other.allocator_) { swap(other); }
    ~vector() { allocator_.deallocate(data_, capacity_); }

    // This vector keeps its own stream. The copy runs after the earlier work of both streams and before their
    // later work, and the host does not wait.
    vector &operator=(const vector &other) {
        if (this == &other) return *this;
        resize_for_overwrite(other.size_);
        check(kg_stream_after(stream(), other.stream()));
        move_bytes(raw(), other.raw(), size_);
        check(kg_stream_after(other.stream(), stream()));
        return *this;
    }
    // This vector takes over the other's stream along with its elements.
    vector &operator=(vector &&other) noexcept { return vector(std::move(other)).swap(*this), *this; }
    vector &operator=(std::initializer_list<T> values) { return assign(values.begin(), values.end()), *this; }
    vector &operator=(const std::vector<T> &values) {
        if constexpr (std::is_same_v<T, bool>) {
            assign(values.begin(), values.end());
        } else {
            write(values.data(), values.size());
        }
        return *this;
    }

    void assign(size_t count, const T &value) {
        resize_for_overwrite(count);
        fill(0, count, value);
    }
    // A range on the host is read before this returns. A range on the device is read in stream order.
    template <class Iterator, class = if_iterator<Iterator>> void assign(Iterator first, Iterator last) {
        using system = typename thrust::iterator_system<Iterator>::type;
        if constexpr (std::is_convertible_v<system, thrust::device_system_tag>) {
            resize_for_overwrite(size_t(last - first));
            thrust::copy(policy(), first, last, begin());
        } else {
            std::vector<host_value> staged(first, last);
            write(staged.data(), staged.size());
        }
    }

    size_t size() const { return size_; }
    size_t capacity() const { return capacity_; }
    bool empty() const { return size_ == 0; }
    pointer data() { return data_; }
    const_pointer data() const { return data_; }
    T *raw() { return data_.get(); }
    const T *raw() const { return data_.get(); }
    iterator begin() { return data_; }
    iterator end() { return data_ + size_; }
    const_iterator begin() const { return data_; }
    const_iterator end() const { return data_ + size_; }
    const_iterator cbegin() const { return begin(); }
    const_iterator cend() const { return end(); }

    reference operator[](size_t index) { return {*this, index}; }
    T operator[](size_t index) const {
        T value;
        read(&value, checked(index), 1);
        return value;
    }
    T front() const { return (*this)[0]; }
    T back() const { return (*this)[size_ - 1]; }
    std::vector<T> to_host() const {
        std::vector<host_value> values(size_);
        read(values.data(), 0, size_);
        if constexpr (std::is_same_v<T, bool>)
            return {values.begin(), values.end()};
        else
            return values;
    }

    void reserve(size_t count) {
        if (count > capacity_) reallocate(count);
    }
    void shrink_to_fit() {
        if (size_ < capacity_) reallocate(size_);
    }
    void resize(size_t count, no_init_t) {
        if (count > capacity_) reallocate(std::max(count, 2 * size_));
        size_ = count;
    }
    void resize(size_t count, const T &value = T()) {
        size_t old_size = size_;
        resize(count, no_init);
        fill(old_size, count, value);
    }
    void push_back(const T &value) { resize(size_ + 1, value); }
    void pop_back() { size_--; }
    void clear() { size_ = 0; }
    iterator erase(const_iterator first, const_iterator last) {
        iterator gap = begin() + (first - cbegin());
        if (first == last) return gap;
        if (last != cend()) {
            vector rest(last, cend(), stream());
            move_bytes(gap.get(), rest.raw(), rest.size_);
        }
        size_ -= size_t(last - first);
        return gap;
    }
    void swap(vector &other) noexcept {
        std::swap(allocator_, other.allocator_);
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        std::swap(capacity_, other.capacity_);
    }

    allocator_type get_allocator() const { return allocator_; }
    cudaStream_t stream() const { return allocator_.stream(); }
    // An execution policy that runs an algorithm on this vector's stream, and omits the optional waits.
    auto policy() const { return thrust::cuda::par_nosync.on(stream()); }
    // Returns a 1-d view for kgen's ops, which is valid until the vector reallocates. It throws
    // std::invalid_argument unless an element of `dtype` has the size of T.
    kg_array view(kg_dtype dtype) const {
        if (kg_dtype_size(dtype) != sizeof(T))
            throw std::invalid_argument(std::string("kgen::vector: an element has another size than ") +
                                        kg_dtype_name(dtype));
        return kg_wrap(raw(), dtype, allocator_.device(), KG_SHAPE(size_), nullptr);
    }

  private:
    // std::vector<bool> packs its elements.
    using host_value = std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>;

    vector(const allocator_type &source, size_t capacity) : allocator_(source) {
        if (capacity) data_ = allocator_.allocate(capacity);
        capacity_ = capacity;
    }

    static void check(kg_status status) {
        if (status) throw std::runtime_error(kg_error());
    }
    static void check(cudaError_t error) { thrust::cuda_cub::throw_on_error(error, "kgen::vector"); }

    size_t checked(size_t index) const {
        return index < size_ ? index : throw std::out_of_range("kgen::vector: the index is past the end");
    }
    void move_bytes(void *to, const void *from, size_t count) const {
        if (count) check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, stream()));
    }
    // A graph would record the address of host memory that may be gone when the graph runs.
    void refuse_capture() const {
        bool capturing = false;
        check(kg_is_capturing_on(allocator_.device(), stream(), &capturing));
        if (capturing)
            throw std::runtime_error("kgen::vector: cannot copy to or from the host during a capture");
    }
    void write(const void *from, size_t count) {
        if (count) refuse_capture();
        resize_for_overwrite(count);
        move_bytes(raw(), from, count);
    }
    void read(void *to, size_t first, size_t count) const {
        refuse_capture();
        move_bytes(to, raw() + first, count);
        check(kg_sync(stream()));
    }
    void fill(size_t first, size_t last, const T &value) {
        if (first < last) thrust::fill(policy(), begin() + first, begin() + last, value);
    }
    void reallocate(size_t capacity) {
        vector fresh(allocator_, capacity);
        move_bytes(fresh.raw(), raw(), fresh.size_ = size_);
        swap(fresh);
    }
    void resize_for_overwrite(size_t count) {
        if (count > capacity_) vector(allocator_, count).swap(*this);
        size_ = count;
    }

    allocator_type allocator_;
    pointer data_ = nullptr;
    size_t size_ = 0, capacity_ = 0;
};

} // namespace kgen

#endif
