package io.github.shardedredis.ring;

/**
 * Finds the hash tag of a key. The answer is a range packed into a {@code long}, so that
 * a lookup allocates nothing. The constants' names are part of a {@link Fingerprint}.
 */
enum TagRule {

	/** Keys are hashed whole. */
	OFF {
		@Override
		long find(byte[] key) {
			return NO_TAG;
		}
	},

	/**
	 * What lies between the first opening brace and the next closing one, if anything.
	 */
	REDIS_CLUSTER {
		@Override
		long find(byte[] key) {
			int open = indexOf(key, '{', 0);
			if (open < 0) {
				return NO_TAG;
			}
			int close = indexOf(key, '}', open + 1);
			return (close > open + 1) ? range(open + 1, close) : NO_TAG;
		}
	},

	/**
	 * What the pattern <code>\{(.+?)\}</code> first captures in the key as UTF-8 text.
	 */
	JEDIS {
		@Override
		long find(byte[] key) {
			int open = indexOf(key, '{', 0);
			for (int i = open + 1; open >= 0 && i < key.length; i++) {
				if (key[i] == '}' && i > open + 1) {
					return range(open + 1, i);
				}
				if (endsLineTerminator(key, i)) {
					open = indexOf(key, '{', i);
					i = open;
				}
			}
			return NO_TAG;
		}
	};

	static final long NO_TAG = -1;

	static TagRule of(Placement placement) {
		return switch (placement) {
			case JEDIS_2, JEDIS_3 -> JEDIS;
			case BALANCED, HASH_RING, TWEMPROXY, TWEMPROXY_MODULA -> REDIS_CLUSTER;
		};
	}

	/**
	 * Return the range of the tag, or {@link #NO_TAG}.
	 */
	abstract long find(byte[] key);

	static int from(long range) {
		return (int) (range >>> Integer.SIZE);
	}

	static int to(long range) {
		return (int) range;
	}

	static long range(int from, int to) {
		return ((long) from << Integer.SIZE) | to;
	}

	/**
	 * Search eight bytes at a time: byte by byte costs more than hashing the key.
	 */
	static int indexOf(byte[] key, char wanted, int from) {
		int i = from;
		for (; key.length - i >= Long.BYTES; i += Long.BYTES) {
			long matches = matches(LittleEndian.longAt(key, i), wanted);
			if (matches != 0) {
				return i + Long.numberOfTrailingZeros(matches) / Byte.SIZE;
			}
		}
		long matches = (i < key.length) ? matches(LittleEndian.tail(key, i, key.length), wanted) : 0;
		return (matches != 0) ? i + Long.numberOfTrailingZeros(matches) / Byte.SIZE : -1;
	}

	/**
	 * Return 0 if no byte of a word is the wanted one, or else a number whose lowest set
	 * bit lies in the first such byte.
	 */
	private static long matches(long word, char wanted) {
		long zeroWhereEqual = word ^ (wanted * 0x0101010101010101L);
		return (zeroWhereEqual - 0x0101010101010101L) & ~zeroWhereEqual & 0x8080808080808080L;
	}

	/**
	 * Whether U+000A, U+000D, U+0085, U+2028 or U+2029 ends at this index. An opening
	 * brace comes before it, so looking back stays within the key.
	 */
	private static boolean endsLineTerminator(byte[] key, int i) {
		return switch (key[i] & 0xFF) {
			case '\n', '\r' -> true;
			case 0x85 -> key[i - 1] == (byte) 0xC2;
			case 0xA8, 0xA9 -> key[i - 1] == (byte) 0x80 && key[i - 2] == (byte) 0xE2;
			default -> false;
		};
	}

}
