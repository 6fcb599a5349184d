package io.github.shardedredis.ring;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * Reads numbers from a byte array, lowest byte first.
 */
final class LittleEndian {

	private static final VarHandle LONGS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

	private static final VarHandle INTS = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

	private LittleEndian() {
	}

	static long longAt(byte[] bytes, int index) {
		return (long) LONGS.get(bytes, index);
	}

	static int intAt(byte[] bytes, int index) {
		return (int) INTS.get(bytes, index);
	}

	/**
	 * Read one to seven bytes as a little-endian number.
	 */
	static long tail(byte[] bytes, int from, int to) {
		if (to >= Long.BYTES) {
			return longAt(bytes, to - Long.BYTES) >>> (Long.SIZE - (to - from) * Byte.SIZE);
		}
		long value = 0;
		for (int i = to - 1; i >= from; i--) {
			value = (value << Byte.SIZE) | (bytes[i] & 0xFF);
		}
		return value;
	}

}
