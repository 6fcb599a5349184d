package io.github.shardedredis.benchmarks;

import java.lang.reflect.Method;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;

import org.apache.commons.pool2.impl.GenericObjectPoolConfig;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;
import redis.clients.jedis.AbstractPipeline;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.JedisClientConfig;
import redis.clients.jedis.MultiNodePipelineBase;
import redis.clients.jedis.Response;
import redis.clients.jedis.UnifiedJedis;

/**
 * {@code JedisSharding} of Jedis 6.2. This class is compiled against the current Jedis
 * and runs on that one, so it reaches by reflection what has since been removed. A
 * pipeline is its only way to send keys of several shards together.
 */
final class JedisShardingClient implements Client {

	static {
		// With the default of 3, the fourth shard would wait for a second round trip.
		MultiNodePipelineBase.MULTI_NODE_PIPELINE_SYNC_WORKERS = Setup.SHARDS;
	}

	private final UnifiedJedis jedis;

	private final Method pipelined;

	JedisShardingClient(List<Address> servers, Duration timeout) throws ReflectiveOperationException {

		Class<?> type = Class.forName("redis.clients.jedis.JedisSharding");
		this.jedis = (UnifiedJedis) type
			.getConstructor(List.class, JedisClientConfig.class, GenericObjectPoolConfig.class)
			.newInstance(servers.stream().map((server) -> new HostAndPort(Address.HOST, server.port())).toList(),
					DefaultJedisClientConfig.builder().timeoutMillis((int) timeout.toMillis()).build(),
					Client.roomyPool());
		this.pipelined = type.getMethod("pipelined");
	}

	static @Nullable Object reply(Response<?> response) {
		Object reply = response.get();
		return "OK".equals(reply) ? true : reply;
	}

	@Override
	public @Nullable String get(String key) {
		return this.jedis.get(key);
	}

	@Override
	public void set(String key, String value) {
		Check.equal("OK", this.jedis.set(key, value));
	}

	@Override
	public List<? extends @Nullable Object> multiGet(List<String> keys) {
		return pipeline(keys, AbstractPipeline::get);
	}

	@Override
	public void multiSet(Map<String, String> entries) {
		pipeline(entries.entrySet(), (pipeline, entry) -> pipeline.set(entry.getKey(), entry.getValue()))
			.forEach((reply) -> Check.equal(true, reply));
	}

	@Override
	public long delete(List<String> keys) {
		return Collections.frequency(pipeline(keys, AbstractPipeline::del), 1L);
	}

	@Override
	public List<? extends @Nullable Object> pipeline(List<Command> commands) {
		return pipeline(commands, (pipeline, command) -> (command.value() != null)
				? pipeline.set(command.key(), command.value()) : pipeline.get(command.key()));
	}

	private <T> List<? extends @Nullable Object> pipeline(Collection<T> items,
			BiFunction<AbstractPipeline, T, Response<?>> command) {
		List<Response<?>> responses = new ArrayList<>(items.size());
		try (AbstractPipeline pipeline = (AbstractPipeline) Objects
			.requireNonNull(ReflectionUtils.invokeMethod(this.pipelined, this.jedis))) {
			items.forEach((item) -> responses.add(command.apply(pipeline, item)));
		}
		return responses.stream().map(JedisShardingClient::reply).toList();
	}

	@Override
	public void close() {
		this.jedis.close();
	}

}
