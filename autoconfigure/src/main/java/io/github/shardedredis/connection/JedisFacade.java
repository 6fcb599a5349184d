package io.github.shardedredis.connection;

import java.util.Objects;
import java.util.function.Function;

import org.jspecify.annotations.Nullable;
import org.springframework.dao.DataAccessException;
import org.springframework.data.redis.connection.jedis.JedisConnection;
import org.springframework.data.redis.connection.jedis.JedisExceptionConverter;
import redis.clients.jedis.CommandObject;
import redis.clients.jedis.RedisProtocol;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.executors.CommandExecutor;

/**
 * Spring Data's own Jedis connection, over a function that stands in for the server. It
 * turns method calls into commands and replies into results, and keeps no state.
 */
final class JedisFacade extends JedisConnection {

	private static final JedisExceptionConverter EXCEPTIONS = new JedisExceptionConverter();

	JedisFacade(Function<CommandObject<?>, @Nullable Object> server) {
		super(new Client(server));
	}

	static JedisFacade over(Router router) {
		return new JedisFacade((command) -> command.getBuilder().build(router.execute(command.getArguments())));
	}

	static @Nullable DataAccessException translateIfPossible(RuntimeException failure) {
		return EXCEPTIONS.translateExceptionIfPossible(failure);
	}

	static RuntimeException translate(RuntimeException failure) {
		return Objects.requireNonNullElse(translateIfPossible(failure), failure);
	}

	/** Cursors close their connection, and this one is shared. */
	@Override
	public void close() {
	}

	private static final class Client extends UnifiedJedis {

		Client(Function<CommandObject<?>, @Nullable Object> server) {
			super(new CommandExecutor() {

				@Override
				@SuppressWarnings("unchecked")
				public <T> @Nullable T executeCommand(CommandObject<T> command) {
					return (T) server.apply(command);
				}

				@Override
				public void close() {
				}

			}, null, RedisProtocol.RESP2, null);
		}

	}

}
