package io.github.shardedredis.test;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.Jedis;

/**
 * Several {@link RedisServer real servers}, named {@code shard-0}, {@code shard-1} and so
 * on.
 */
public final class RedisShards implements AutoCloseable {

	private final List<RedisServer> servers;

	private final List<String> names;

	private final @Nullable String password;

	private RedisShards(List<RedisServer> servers, List<String> arguments) {
		this.servers = List.copyOf(servers);
		this.names = IntStream.range(0, servers.size()).mapToObj((index) -> "shard-" + index).toList();
		int option = arguments.lastIndexOf("--requirepass");
		this.password = (option >= 0) ? arguments.get(option + 1) : null;
	}

	/**
	 * Starts the servers and waits until all are ready.
	 * @param count how many, at least 1
	 * @param serverArguments arguments of {@code redis-server}, the same for each
	 * @return the running shards
	 */
	public static RedisShards start(int count, String... serverArguments) {
		if (count < 1) {
			throw new IllegalArgumentException("The count of shards must be at least 1, but is " + count);
		}
		List<RedisServer> servers = new ArrayList<>();
		try {
			while (servers.size() < count) {
				servers.add(RedisServer.start(serverArguments));
			}
			return new RedisShards(servers, List.of(serverArguments));
		}
		catch (RuntimeException ex) {
			servers.forEach(RedisServer::close);
			throw ex;
		}
	}

	/**
	 * Returns the servers, in the order of their names.
	 * @return an unmodifiable list
	 */
	public List<RedisServer> servers() {
		return this.servers;
	}

	/**
	 * Returns a server by position.
	 * @param index its position, from 0
	 * @return the server
	 */
	public RedisServer get(int index) {
		return this.servers.get(index);
	}

	/**
	 * Returns a server by the name of its shard.
	 * @param name a name such as {@code shard-0}
	 * @return the server
	 */
	public RedisServer get(String name) {
		int index = this.names.indexOf(name);
		if (index < 0) {
			throw new IllegalArgumentException("No shard is named '" + name + "'. The shards are " + this.names);
		}
		return get(index);
	}

	/**
	 * Returns the name, host and port of each shard as {@code sharded.redis.nodes}
	 * properties.
	 * @return an unmodifiable map
	 */
	public Map<String, String> properties() {
		Map<String, String> properties = new LinkedHashMap<>();
		for (int index = 0; index < this.servers.size(); index++) {
			String node = "sharded.redis.nodes[" + index + "]";
			properties.put(node + ".name", this.names.get(index));
			properties.put(node + ".host", get(index).host());
			properties.put(node + ".port", String.valueOf(get(index).port()));
		}
		return Collections.unmodifiableMap(properties);
	}

	/**
	 * Deletes every key on every server. All must be running. The password of a
	 * {@code --requirepass} argument is used.
	 */
	public void flushAll() {
		for (RedisServer server : this.servers) {
			try (Jedis client = server.client()) {
				if (this.password != null) {
					client.auth(this.password);
				}
				client.flushAll();
			}
		}
	}

	/**
	 * Stops every server for good.
	 */
	@Override
	public void close() {
		this.servers.forEach(RedisServer::close);
	}

}
