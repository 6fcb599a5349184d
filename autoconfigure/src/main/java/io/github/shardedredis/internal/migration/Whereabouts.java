package io.github.shardedredis.internal.migration;

import java.util.Arrays;
import java.util.concurrent.atomic.AtomicReferenceArray;

import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.codec.digest.MurmurHash3;

/**
 * What this instance has learnt of moving keys in one epoch, in fixed memory.
 */
public final class Whereabouts {

	private static final int PULLED_KEYS = 1 << 18;

	private static final int MAX_WHOLE_LENGTH = 256;

	private static final int LEFT_BITS = 1 << 23;

	/** Some of the keys that have been pulled, each at the place that its hash gives. */
	private final AtomicReferenceArray<byte[]> pulled = new AtomicReferenceArray<>(PULLED_KEYS);

	/** A bit for each hash. Callers race on it, and a wrong one costs a round trip. */
	private final long[] left = new long[LEFT_BITS / Long.SIZE];

	/** Whether a key is an ordinary key of its new owner, even if it does not exist. */
	public boolean isPulled(byte[] key) {
		return Arrays.equals(this.pulled.get(MurmurHash3.hash32x86(key) & (PULLED_KEYS - 1)), noteOf(key));
	}

	void notePulled(byte[] key) {
		noteLeft(key);
		this.pulled.set(MurmurHash3.hash32x86(key) & (PULLED_KEYS - 1), noteOf(key).clone());
	}

	/** A long key's digest is padded, so that no short key can pass for it. */
	private static byte[] noteOf(byte[] key) {
		return (key.length <= MAX_WHOLE_LENGTH) ? key : Arrays.copyOf(DigestUtils.sha256(key), MAX_WHOLE_LENGTH + 1);
	}

	/** Whether a key has probably left its old owner. */
	public boolean hasLeft(byte[] key) {
		int bit = MurmurHash3.hash32x86(key) & (LEFT_BITS - 1);
		return (this.left[bit / Long.SIZE] & (1L << (bit % Long.SIZE))) != 0;
	}

	public void noteLeft(byte[] key) {
		int bit = MurmurHash3.hash32x86(key) & (LEFT_BITS - 1);
		this.left[bit / Long.SIZE] |= 1L << (bit % Long.SIZE);
	}

}
