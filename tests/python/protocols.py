"""DLPack and __cuda_array_interface__, with NumPy and with a stand-in library on the simulator."""

import ctypes
import weakref

import arrc
import numpy as np
from arrc import _native
from support import DeviceTest

PROGRAM = """
entry double (xs: []i32) = map (* 2) xs
entry same (rows: [][]i32) = rows
entry clear_first (xs: *[]i32) = xs with [0] = 0
"""


class OnlyDLPack:
    """Hides that it is NumPy's, and with `is_old` also DLPack 1.0."""

    def __init__(self, array, is_old=False):
        self.array, self.is_old = array, is_old

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        if self.is_old and "max_version" in options:
            raise TypeError("unexpected keyword")
        return self.array.__dlpack__(**options)


class WithNumPy(DeviceTest):
    PROGRAM = PROGRAM

    def test_import_shares_and_releases(self):
        host = np.arange(4, dtype=np.int32)
        array = arrc.from_dlpack(OnlyDLPack(host), context=self.context)
        host[1] = 50
        self.assert_holds(self.m.clear_first(array), [0, 50, 2, 3])
        self.assertEqual(np.from_dlpack(array).ctypes.data, host.ctypes.data)
        alive = weakref.ref(host)
        del host
        self.assertIsNotNone(alive())
        del array
        self.assertIsNone(alive())

    def test_export_shares_and_keeps_alive(self):
        for is_old in (False, True):
            result = self.m.double([1, 2, 3])
            view = np.from_dlpack(OnlyDLPack(result, is_old))
            self.assertEqual(np.from_dlpack(result).ctypes.data, view.ctypes.data)
            self.m.clear_first(result)
            result.__dlpack__()  # A capsule that nobody takes.
            del result
            self.m.double([7, 7, 7])
            self.assert_holds(view, [2, 4, 6])

    def test_every_element_type(self):
        for code in "bhiqBHIQefd?":
            host = np.ones((2, 3), code)
            view = np.from_dlpack(self.on_device(host))
            self.assertEqual((view.dtype, view.strides), (host.dtype, host.strides))

    def test_results_do_not_alias_host_arguments(self):
        host = np.zeros((2, 2), np.int32)
        result = self.m.same(host)
        host += 1
        self.assert_holds(result, 0)
        self.assertFalse(hasattr(result, "__cuda_array_interface__"))

    def test_read_only_and_copies(self):
        host = np.arange(3, dtype=np.int32)
        host.flags.writeable = False
        array = arrc.from_dlpack(host, context=self.context)
        self.assertFalse(np.from_dlpack(array).flags.writeable)
        self.assertNotEqual(np.from_dlpack(array, copy=True).ctypes.data, host.ctypes.data)
        # Before 1.0, DLPack cannot say that memory is read-only.
        _keeper, address, *_ = _native.dlpack_import(array.__dlpack__())
        self.assertNotEqual(address, host.ctypes.data)
        self.assertEqual((ctypes.c_int32 * 3).from_address(address)[:], [0, 1, 2])
        with self.assertRaises(BufferError):
            array.__dlpack__(copy=False)

    def test_a_refused_export_names_the_parameter(self):
        with self.assertRaisesRegex(TypeError, "double: parameter `xs`"):
            self.m.double(OnlyDLPack(np.zeros(2, "datetime64[s]")))


class OtherLibrary:
    """Uses the simulator with a stream of its own. That runs work as late as it may and reports
    accesses that nothing orders, so a missing wait fails a test."""

    def __init__(self):
        self.driver = ctypes.CDLL("libarrsim.so")
        self.context, stream, self.memory = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_uint64()
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(self.context), 0)
        self.call("cuCtxSetCurrent", self.context)
        self.call("cuStreamCreate", ctypes.byref(stream), 1)
        self.call("cuMemAlloc_v2", ctypes.byref(self.memory), ctypes.c_size_t(4096))
        self.stream = stream

    def call(self, name, *arguments):
        status = self.driver[name](*arguments)
        assert status == 0, f"{name} gave {status}"

    def write(self, host):
        data, size = ctypes.c_void_p(host.ctypes.data), ctypes.c_size_t(host.nbytes)
        self.call("cuMemcpyHtoDAsync_v2", self.memory, data, size, self.stream)

    def copy_from(self, address, count):
        source, size = ctypes.c_uint64(address), ctypes.c_size_t(4 * count)
        self.call("cuMemcpyDtoDAsync_v2", self.memory, source, size, self.stream)

    def read(self, count):
        host = np.empty(count, np.int32)
        data, size = ctypes.c_void_p(host.ctypes.data), ctypes.c_size_t(host.nbytes)
        self.call("cuMemcpyDtoHAsync_v2", data, self.memory, size, self.stream)
        self.call("cuStreamSynchronize", self.stream)
        return host

    def order_before(self, stream):
        event = ctypes.c_void_p()
        self.call("cuEventCreate", ctypes.byref(event), 0)
        self.call("cuEventRecord", event, self.stream)
        self.call("cuStreamWaitEvent", ctypes.c_void_p(stream), event, 0)
        self.call("cuEventDestroy_v2", event)

    def close(self):
        self.call("cuCtxSynchronize")
        self.call("cuMemFree_v2", self.memory)
        self.call("cuStreamDestroy_v2", self.stream)
        self.call("cuDevicePrimaryCtxRelease_v2", 0)


class Interface:
    def __init__(self, library, shape, strides=None, offset=0, is_read_only=False):
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": shape,
            "strides": strides,
            "typestr": "<i4",
            "data": (library.memory.value + offset, is_read_only),
            "stream": library.stream.value,
        }


class Tensor:
    def __init__(self, library, shape):
        self.library, self.shape = library, shape

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream, max_version=None):
        self.library.order_before(stream)
        memory = self.library.memory.value
        return _native.dlpack_export(
            self, memory, (2, 0), (0, 32), self.shape, bool(max_version), 0
        )


class WithTheSimulator(DeviceTest):
    PROGRAM = PROGRAM
    NUMBERS = np.arange(24, dtype=np.int32)

    def setUp(self):
        self.other = OtherLibrary()
        self.addCleanup(self.other.close)

    def views(self):
        tensor = Tensor(self.other, (24,))
        return Interface(self.other, (24,)), tensor, OnlyDLPack(tensor, is_old=True)

    def test_arguments_wait_for_their_stream(self):
        for step, view in enumerate(self.views()):
            self.other.write(self.NUMBERS + step)
            result = self.m.double(view)
            self.other.write(self.NUMBERS * 0)
            self.assert_holds(result, 2 * (self.NUMBERS + step))
            array = arrc.from_dlpack(view, context=self.context)
            self.assertEqual(array.__cuda_array_interface__["data"][0], self.other.memory.value)

    def test_kernels_and_generators_write_in_place(self):
        add = arrc.kernel("__global__ void add(int *x) { x[threadIdx.x]++; }", context=self.context)
        for view in self.views():
            self.other.write(self.NUMBERS)
            add(view)
            self.assert_holds(self.other.read(24), self.NUMBERS + 1)
        unaligned = Interface(self.other, (2,), offset=4)
        unaligned.__cuda_array_interface__["typestr"] = "<u4"
        arrc.Generator(0, context=self.context).bits(out=unaligned)
        self.assert_holds(self.other.read(4).view("u4"), [1, 0x6627E8D5, 0xE169C58D, 4])
        with self.assertRaisesRegex(ValueError, "`x` is a read-only"):
            add(Interface(self.other, (24,), is_read_only=True))
        with self.assertRaisesRegex(TypeError, "`x`.*contiguous"):
            add(Interface(self.other, (12,), (8,)))

    def test_a_misaligned_vector_is_refused(self):
        clear = arrc.kernel("__global__ void k(int4 *x) { *x = {}; }", context=self.context)
        with self.assertRaisesRegex(ValueError, "`x` must be aligned to 16 bytes"):
            clear(Interface(self.other, (4,), offset=4))

    def test_wait_covers_other_work_on_our_queue(self):
        array = arrc.from_dlpack(Interface(self.other, (24,)), context=self.context)
        self.context.wait()
        self.other.write(self.NUMBERS)
        self.other.order_before(self.context.queue)  # As a producer of DLPack does.
        third = OtherLibrary()
        self.addCleanup(third.close)
        third.copy_from(array.__cuda_array_interface__["data"][0], 24)
        self.assert_holds(third.read(24), self.NUMBERS)

    def test_strided_and_unaligned(self):
        self.other.write(self.NUMBERS)
        whole = self.NUMBERS.reshape(4, 6)
        for view in (whole.T, whole[::-1, 1::2], whole[1:, :], np.broadcast_to(whole[1], (2, 6))):
            offset = view.ctypes.data - whole.ctypes.data
            self.assert_holds(
                self.m.same(Interface(self.other, view.shape, view.strides, offset)), view
            )
        self.assert_holds(
            self.m.double(Interface(self.other, (20,), offset=4)), 2 * self.NUMBERS[1:21]
        )

    def test_a_consumer_waits_for_our_stream_and_we_for_its(self):
        result = self.m.double(self.NUMBERS)
        capsule = result.__dlpack__(stream=self.other.stream.value, max_version=(1, 0))
        keeper, address, element, shape, strides, _ = _native.dlpack_import(capsule)
        self.assertEqual((element, shape, strides), ((0, 32, 1), (24,), (1,)))
        self.other.copy_from(address, 24)
        del result, capsule, keeper
        for _ in range(3):  # None of these may reuse the memory under the queued copy.
            self.assert_holds(self.m.double(-self.NUMBERS), -2 * self.NUMBERS)
        self.assert_holds(self.other.read(24), 2 * self.NUMBERS)

    def test_many_exports(self):
        for step in range(100):
            result = self.m.double(self.NUMBERS + step)
            self.other.copy_from(result.__cuda_array_interface__["data"][0], 24)
        self.assert_holds(self.other.read(24), 2 * (self.NUMBERS + 99))

    def test_other_devices(self):
        result = self.m.double(OnlyDLPack(self.NUMBERS))
        self.assert_holds(np.from_dlpack(result, device="cpu"), 2 * self.NUMBERS)
        with self.assertRaisesRegex(TypeError, "not on the device"):
            arrc.from_dlpack(Tensor(self.other, (1,)), backend="c")
