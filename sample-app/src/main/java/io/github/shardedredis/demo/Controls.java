package io.github.shardedredis.demo;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;

import org.springframework.http.HttpStatus;
import org.springframework.util.Assert;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.RouterFunctions;
import org.springframework.web.servlet.function.ServerResponse;

import io.github.shardedredis.connection.ShardedRedisConnectionFactory;
import io.github.shardedredis.reshard.ReshardOptions;
import io.github.shardedredis.reshard.ReshardStatus;
import io.github.shardedredis.reshard.Resharder;
import io.github.shardedredis.test.RedisServer;

/**
 * What the ring page needs beside the {@code shards} endpoint: the callers' counts, and
 * the actions of its buttons.
 */
final class Controls {

	/** Throttles a reshard so that there is time to watch it. */
	private static final int SECONDS_TO_MOVE_ALL_KEYS = 20;

	private final Servers servers;

	private final ShardedRedisConnectionFactory factory;

	private final Resharder resharder;

	private final Traffic traffic;

	private final int keysPerSecond;

	private final Set<String> frozen = new ConcurrentSkipListSet<>();

	Controls(Servers servers, ShardedRedisConnectionFactory factory, Resharder resharder, Traffic traffic, int keys) {
		this.servers = servers;
		this.factory = factory;
		this.resharder = resharder;
		this.traffic = traffic;
		this.keysPerSecond = Math.max(100, keys / SECONDS_TO_MOVE_ALL_KEYS);
	}

	RouterFunction<ServerResponse> routes() {
		return RouterFunctions.route()
			.GET("/demo/state",
					(request) -> ServerResponse.ok().body(new State(this.traffic.counts(), List.copyOf(this.frozen))))
			.POST("/demo/shards/{name}/{action}", (request) -> {
				act(request.pathVariable("name"), request.pathVariable("action"));
				return ServerResponse.noContent().build();
			})
			.onError(IllegalArgumentException.class, (ex, request) -> refusal(HttpStatus.BAD_REQUEST, ex))
			.onError(IllegalStateException.class, (ex, request) -> refusal(HttpStatus.CONFLICT, ex))
			.build();
	}

	private static ServerResponse refusal(HttpStatus status, Throwable reason) {
		return ServerResponse.status(status).body(Map.of("problem", String.valueOf(reason.getMessage())));
	}

	private synchronized void act(String name, String action) {
		RedisServer server = this.servers.get(name);
		switch (action) {
			case "add" -> reweigh(name, 1);
			case "drain" -> reweigh(name, 0);
			case "freeze" -> {
				server.freeze();
				this.frozen.add(name);
			}
			case "thaw" -> {
				server.thaw();
				this.frozen.remove(name);
			}
			default -> throw new IllegalArgumentException("The actions are add, drain, freeze and thaw.");
		}
	}

	@SuppressWarnings("FutureReturnValueIgnored") // the endpoint reports the outcome
	private void reweigh(String name, int weight) {
		ReshardStatus.Stage stage = this.resharder.status().stage();
		Assert.state(stage == ReshardStatus.Stage.IDLE || stage == ReshardStatus.Stage.PENDING,
				"A reshard is running. Wait until it has ended.");
		Map<String, Integer> weights = new HashMap<>();
		this.factory.getShardStatuses().forEach((shard) -> weights.put(shard.name(), 0));
		this.factory.getRing().shards().forEach((shard) -> weights.put(shard.name(), shard.weight()));
		weights.put(name, weight);
		Assert.state(weights.containsValue(1), "The last shard cannot be drained. Add another first.");
		this.resharder.start(ReshardOptions.DEFAULTS.withWeights(weights).withKeysPerSecond(this.keysPerSecond));
	}

	/**
	 * The demo's own state.
	 *
	 * @param traffic what the callers have seen
	 * @param frozen the names of the frozen servers
	 */
	record State(Traffic.Counts traffic, List<String> frozen) {
	}

}
