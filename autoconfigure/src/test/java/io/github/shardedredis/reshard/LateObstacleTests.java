package io.github.shardedredis.reshard;

import java.util.List;
import java.util.concurrent.Future;

import org.junit.jupiter.api.Test;
import org.springframework.data.redis.core.RedisCallback;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.util.SafeEncoder;

import io.github.shardedredis.reshard.ReshardStatus.Stage;
import io.github.shardedredis.reshard.chaos.LaggingReplica;
import io.github.shardedredis.topology.LayoutException;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assumptions.assumeThatCode;

/**
 * The application goes on while a start waits for its first confirmation.
 */
class LateObstacleTests extends StepBackFixture {

	@Test
	void clientThatConnectsMeanwhileStopsTheReshard() {
		App app = app();
		LaggingReplica replica = withReplicas();
		Future<Void> done = startAndWait(app, replica);
		try (Jedis stranger = server("shard-1").client()) {
			stranger.clientSetname("latecomer");
			stranger.get("k");
			replica.catchUp();
			assertThatThrownBy(() -> result(done)).cause()
				.isInstanceOf(LayoutException.class)
				.hasMessageContainingAll("latecomer", "other-clients");
		}
		assertThat(shards()).noneMatch(this::isAnnounced);
		assertThat(keysOn(TARGET)).isZero();
	}

	@Test
	void functionThatIsLoadedMeanwhileReachesTheNewShard() throws Exception {
		assumeThatCode(() -> on(SOURCE, Jedis::functionList)).doesNotThrowAnyException();
		App app = app();
		LaggingReplica replica = withReplicas();
		Future<Void> done = startAndWait(app, replica);
		app.redis()
			.execute((RedisCallback<Object>) (connection) -> connection.execute("FUNCTION", SafeEncoder
				.encodeMany("LOAD", "#!lua name=late\nredis.register_function('answer', function() return 42 end)")));
		replica.catchUp();
		result(done);
		Object answer = on(TARGET, (client) -> client.fcall("answer", List.of(), List.of()));
		assertThat(answer).isEqualTo(42L);
	}

	/** Returns the source's. The target needs one too, to be as safe. */
	private LaggingReplica withReplicas() {
		replicaOf(TARGET);
		return replicaOf(SOURCE);
	}

	private Future<Void> startAndWait(App app, LaggingReplica replica) {
		replica.holdBack();
		Future<Void> done = app.resharder().start();
		eventually().until(() -> done.isDone() || isAnnounced(SOURCE));
		assertThat(app.status().stage()).isEqualTo(Stage.CHECKING);
		return done;
	}

}
