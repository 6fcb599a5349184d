package io.github.shardedredis.internal.transport;

import java.nio.channels.ClosedChannelException;
import java.util.Objects;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.dao.DataAccessException;
import org.springframework.data.redis.connection.jedis.JedisExceptionConverter;
import org.springframework.util.StringUtils;
import redis.clients.jedis.exceptions.JedisException;

/**
 * Words and translates what Jedis and sockets throw.
 */
public final class Failures {

	public static final JedisExceptionConverter TRANSLATOR = new JedisExceptionConverter();

	private static final Log logger = LogFactory.getLog(Failures.class);

	private Failures() {
	}

	public static RuntimeException translate(RuntimeException failure) {
		return Objects.requireNonNullElse(TRANSLATOR.translateExceptionIfPossible(failure), failure);
	}

	/**
	 * Runs a step that can be left undone when a server fails, and returns whether it was
	 * done. The fault itself shows in the shard's state.
	 */
	public static boolean tryTo(String purpose, Runnable step) {
		try {
			step.run();
			return true;
		}
		catch (DataAccessException | JedisException ex) {
			logger.debug("Cannot " + purpose, ex);
			return false;
		}
	}

	public static String describe(Throwable failure) {
		Throwable cause = NestedExceptionUtils.getMostSpecificCause(failure);
		String message = (cause instanceof ClosedChannelException) ? "connection closed"
				: Objects.requireNonNullElse(cause.getMessage(), cause.toString());
		return StringUtils.trimTrailingCharacter(message, '.');
	}

}
