package io.github.shardedredis.ring;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.HexFormat;

import org.apache.commons.codec.digest.DigestUtils;

/**
 * A short digest of numbers and texts. Fingerprints are stored, so what goes into one
 * must not change between releases.
 */
final class Fingerprint {

	private final MessageDigest digest = DigestUtils.getSha256Digest();

	private final ByteBuffer number = ByteBuffer.allocate(Long.BYTES);

	Fingerprint add(long value) {
		this.digest.update(this.number.putLong(0, value).array());
		return this;
	}

	Fingerprint add(String text) {
		byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
		add(bytes.length);
		this.digest.update(bytes);
		return this;
	}

	String toHex() {
		return HexFormat.of().formatHex(this.digest.digest(), 0, Long.BYTES);
	}

}
