package io.github.shardedredis.demo;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;

import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.ConfigurationPropertyState;
import org.springframework.core.env.Environment;
import org.springframework.util.Assert;

import io.github.shardedredis.test.RedisServer;

/**
 * The servers that the demo has started, one for each node of the {@code demo} profile.
 */
final class Servers implements AutoCloseable {

	private static final List<String> NAMES = List.of("a", "b", "c", "d", "e");

	private static final ConfigurationPropertyName NODES = ConfigurationPropertyName.of("sharded.redis.nodes");

	private final Map<String, RedisServer> servers = new LinkedHashMap<>();

	/**
	 * Returns whether the nodes are any but the sample's placeholders. Asking Spring
	 * catches an edited {@code application.yml} and every way to override it, so the
	 * user's servers are never taken for the demo's.
	 */
	static boolean areTheUsers(Environment environment) {
		for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
			if (sets(source, NODES)) {
				return sets(source, node(NAMES.size()))
						|| !IntStream.range(0, NAMES.size()).allMatch((index) -> isPlaceholder(source, index));
			}
		}
		return true;
	}

	private static boolean sets(ConfigurationPropertySource source, ConfigurationPropertyName name) {
		return source.getConfigurationProperty(name) != null
				|| source.containsDescendantOf(name) == ConfigurationPropertyState.PRESENT;
	}

	private static boolean isPlaceholder(ConfigurationPropertySource source, int index) {
		return text(source, node(index).append("host")).equals("127.0.0.1")
				&& text(source, node(index).append("port")).equals("${" + portVariable(NAMES.get(index)) + "}");
	}

	private static String text(ConfigurationPropertySource source, ConfigurationPropertyName name) {
		ConfigurationProperty property = source.getConfigurationProperty(name);
		return (property != null) ? property.getValue().toString() : "";
	}

	private static ConfigurationPropertyName node(int index) {
		return NODES.append("[" + index + "]");
	}

	private static String portVariable(String name) {
		return "SHARD_" + name.toUpperCase(Locale.ROOT) + "_PORT";
	}

	/** Starts the servers, and returns the values for the placeholders of their ports. */
	Map<String, Integer> start() {
		Map<String, Integer> ports = new HashMap<>();
		for (String name : NAMES) {
			RedisServer server = RedisServer.start();
			this.servers.put(name, server);
			ports.put(portVariable(name), server.port());
		}
		return ports;
	}

	boolean areStarted() {
		return !this.servers.isEmpty();
	}

	RedisServer get(String name) {
		RedisServer server = this.servers.get(name);
		Assert.isTrue(server != null, () -> "The shards are " + NAMES + ".");
		return server;
	}

	@Override
	public void close() {
		this.servers.values().forEach(RedisServer::close);
	}

}
