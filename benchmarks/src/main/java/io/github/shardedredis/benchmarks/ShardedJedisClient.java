package io.github.shardedredis.benchmarks;

import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;

import org.apache.commons.pool2.impl.GenericObjectPoolConfig;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.Pipeline;
import redis.clients.jedis.Response;

/**
 * {@code ShardedJedisPool} of Jedis 3.10. This class is compiled against the current
 * Jedis and runs on that one, so it reaches by reflection what has since been removed.
 */
final class ShardedJedisClient implements Client {

	private final Closeable pool;

	private final Method borrow;

	private final Method getShard;

	ShardedJedisClient(List<Address> servers, Duration timeout) throws ReflectiveOperationException {
		Class<?> poolType = Class.forName("redis.clients.jedis.ShardedJedisPool");
		this.pool = (Closeable) poolType.getConstructor(GenericObjectPoolConfig.class, List.class)
			.newInstance(Client.roomyPool(), shardInfos(servers, timeout));
		this.borrow = poolType.getMethod("getResource");
		this.getShard = this.borrow.getReturnType().getMethod("getShard", String.class);
	}

	private static List<Object> shardInfos(List<Address> servers, Duration timeout)
			throws ReflectiveOperationException {
		Constructor<?> shardInfo = Class.forName("redis.clients.jedis.JedisShardInfo")
			.getConstructor(String.class, int.class, int.class);
		List<Object> infos = new ArrayList<>();
		for (Address server : servers) {
			infos.add(shardInfo.newInstance(Address.HOST, server.port(), (int) timeout.toMillis()));
		}
		return infos;
	}

	/**
	 * Takes a {@code ShardedJedis} from the pool.
	 */
	Closeable borrow() {
		return (Closeable) Objects.requireNonNull(ReflectionUtils.invokeMethod(this.borrow, this.pool));
	}

	@Override
	public @Nullable String get(String key) {
		return withShards((shards) -> shards.shardFor(key).get(key));
	}

	@Override
	public void set(String key, String value) {
		Check.equal("OK", withShards((shards) -> shards.shardFor(key).set(key, value)));
	}

	@Override
	public @Nullable List<? extends @Nullable Object> multiGet(List<String> keys) {
		return withShards((shards) -> shards.gather(keys, (key) -> key,
				(shard, part) -> shard.mget(part.toArray(String[]::new))));
	}

	@Override
	public void multiSet(Map<String, String> entries) {
		withShards((shards) -> {
			shards.scatter(entries, (shard, part) -> Check.equal("OK", shard.mset(flatten(part))));
			return true;
		});
	}

	private static String[] flatten(Map<String, String> entries) {
		List<String> keysAndValues = new ArrayList<>(entries.size() * 2);
		entries.forEach((key, value) -> Collections.addAll(keysAndValues, key, value));
		return keysAndValues.toArray(String[]::new);
	}

	@Override
	public long delete(List<String> keys) {
		// Jedis.del has changed its return type, but Pipeline.del has not.
		return withShards((shards) -> shards.sum(keys, (shard, part) -> {
			Pipeline pipeline = shard.pipelined();
			Response<Long> deleted = pipeline.del(part.toArray(String[]::new));
			pipeline.sync();
			return deleted.get();
		}));
	}

	@Override
	public List<? extends @Nullable Object> pipeline(List<Command> commands) {
		// What ShardedJedisPipeline does: queue on every shard, then read in call order.
		return withShards((shards) -> {
			Map<Jedis, Pipeline> pipelines = new HashMap<>();
			List<Response<String>> responses = new ArrayList<>(commands.size());
			for (Command command : commands) {
				Pipeline pipeline = pipelines.computeIfAbsent(shards.shardFor(command.key()), Jedis::pipelined);
				responses.add((command.value() != null) ? pipeline.set(command.key(), command.value())
						: pipeline.get(command.key()));
			}
			pipelines.values().forEach(Pipeline::sync);
			return responses.stream().map(JedisShardingClient::reply).toList();
		});
	}

	private <T> T withShards(Function<Router<Jedis>, T> action) {
		try (Closeable sharded = borrow()) {
			return action.apply(
					(key) -> (Jedis) Objects.requireNonNull(ReflectionUtils.invokeMethod(this.getShard, sharded, key)));
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

	@Override
	public void close() throws IOException {
		this.pool.close();
	}

}
