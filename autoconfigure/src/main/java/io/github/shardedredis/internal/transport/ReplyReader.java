package io.github.shardedredis.internal.transport;

import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.util.RedisInputStream;

/**
 * Reads RESP2 replies as Jedis does, but steps over one for which the heap has no room.
 * Jedis would stop in the middle of it, and so cost every caller behind it their reply.
 */
final class ReplyReader extends RedisInputStream {

	ReplyReader(InputStream in, int bufferSize) {
		super(in, bufferSize);
	}

	/**
	 * Returns a reply, or the {@link OutOfMemoryError} for which it was skipped. After
	 * anything that is thrown, the position in the stream is unknown.
	 */
	@SuppressWarnings("deprecation") // the other overload is for Jedis's own cache
	@Nullable Object readReply() {
		if (peek(Protocol.DOLLAR_BYTE)) {
			return readString(length());
		}
		// A subscription in RESP3 gets as pushes what RESP2 sends as arrays.
		if (peek(Protocol.ASTERISK_BYTE) || peek(Protocol.GREATER_THAN_BYTE)) {
			return readArray(length());
		}
		try {
			return Protocol.read(this);
		}
		catch (JedisDataException ex) {
			return ex;
		}
	}

	private int length() {
		readByte();
		return readIntCrLf();
	}

	private @Nullable Object readString(int length) {
		if (length < 0) {
			return null;
		}
		byte[] bytes;
		try {
			bytes = new byte[length];
		}
		catch (OutOfMemoryError ex) {
			skipString(length);
			return ex;
		}
		for (int done = 0; done < length;) {
			done += read(bytes, done, length - done);
		}
		skipString(0);
		return bytes;
	}

	private @Nullable Object readArray(int length) {
		if (length < 0) {
			return null;
		}
		List<@Nullable Object> items;
		try {
			items = new ArrayList<>(length);
		}
		catch (OutOfMemoryError ex) {
			skip(length);
			return ex;
		}
		for (int left = length - 1; left >= 0; left--) {
			Object item = readReply();
			if (item instanceof OutOfMemoryError) {
				items.clear();
				skip(left);
				return item;
			}
			items.add(item);
		}
		return items;
	}

	/** Allocates nothing for the content, which is followed by CR and LF. */
	private void skipString(int length) {
		for (long left = (length < 0) ? 0 : length + 2L; left > 0; left--) {
			readByte();
		}
	}

	private void skip(int replies) {
		for (long left = replies; left > 0; left--) {
			if (peek(Protocol.ASTERISK_BYTE)) {
				left += Math.max(0, length());
			}
			else if (peek(Protocol.DOLLAR_BYTE)) {
				skipString(length());
			}
			else {
				readLineBytes();
			}
		}
	}

}
