package io.github.shardedredis.shard;

import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import redis.clients.jedis.DefaultRedisCredentials;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.args.ClientType;
import redis.clients.jedis.params.ClientKillParams;

import io.github.shardedredis.test.RedisServer;
import io.github.shardedredis.test.Relay;
import io.github.shardedredis.topology.LayoutOptions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

/**
 * Links that are slow, cut, stalled or half-open, and addresses that change.
 */
class NetworkFaultTests extends AbstractFaultTests {

	private final RedisServer server = server();

	private final Relay relay = closing(Relay.to(this.server));

	private final Jedis admin = closing(this.server.client());

	@ParameterizedTest
	@ValueSource(booleans = { true, false })
	void lateReplyReachesNobody(boolean shared) {
		startServing(pair(this.relay).client(shortTimeout()).options(options(shared, false)));
		String counter = "{" + this.sickKey + "}counter";
		eventually(() -> {
			this.relay.delay(Duration.ZERO);
			this.values.get(this.sickKey);
			this.relay.delay(Duration.ofMillis(SHORT_TIMEOUT * 3 / 4));
			assertThat(unavailable(() -> this.values.increment(counter))).hasMessageContaining("outcome is unknown");
			assertThat(this.admin.exists(counter)).isTrue();
		});
		this.relay.delay(Duration.ZERO);
		AtomicReference<String> next = new AtomicReference<>();
		eventually(() -> next.set(this.values.get(this.sickKey)));
		assertThat(next).hasValue(SICK);
	}

	@ParameterizedTest
	@ValueSource(booleans = { true, false })
	void linkCutAfterIncrementRanLeavesTheOutcomeUnknown(boolean shared) {
		startServing(pair(this.relay).options(options(shared, true)).layout(LayoutOptions.UNRECORDED));
		String counter = "{" + this.sickKey + "}counter";
		// The relay cuts at the next reply, which must not be that to a probe.
		eventually(() -> assertThat(status(SICK).queued()).isZero());
		this.relay.cutAfterNextRequestContaining("INCR");
		ShardUnavailableException failure = unavailable(() -> this.values.increment(counter));
		assertThat(failure.isOutcomeUnknown()).isTrue();
		assertThat(failure).hasMessageContaining("The outcome is unknown");
		eventually(() -> assertThat(this.values.get(counter)).isEqualTo("1"));
		assertThat(stateLines()).isEmpty();
	}

	@Test
	void peerThatStopsReadingEndsALargeWrite() {
		startServing(pair(this.relay).client(shortTimeout()).options(options(false, false)));
		String huge = "x".repeat(24_000_000);
		eventually(() -> {
			this.relay.resume();
			this.values.get(this.sickKey);
			this.relay.stopReading();
			assertThat(unavailable(() -> this.values.set(this.sickKey, huge))).hasMessageContaining("is unknown")
				.hasRootCauseMessage("it read nothing for " + SHORT_TIMEOUT + " ms");
		});
		assertWellServes();
		this.relay.resume();
		awaitSickValue(SICK);
	}

	@Test
	void peerThatStopsReadingFreesEveryCallerOfTheSharedSocket() {
		startServing(pair(this.relay).client(shortTimeout()));
		String value = "x".repeat(120_000);
		this.relay.stopReading();
		IntStream.range(0, 100)
			.mapToObj(
					(i) -> inBackground(() -> unavailable(() -> this.values.set("{" + this.sickKey + "}large", value))))
			.toList()
			.forEach((caller) -> assertThat(caller).succeedsWithin(Duration.ofSeconds(60)));
		this.relay.resume();
		awaitSickValue(SICK);
	}

	@Test
	void halfOpenSocketsAreReplacedWithoutACaller() {
		startServing(pair(this.relay).client(shortTimeout()));
		Queue<String> bodies = subscribe("news");
		awaitDelivery("news", bodies, "before");
		eventually(() -> this.values.setIfAbsent(this.sickKey, LARGE));
		long newest = this.admin.clientList().lines().mapToLong(NetworkFaultTests::id).max().orElseThrow();
		this.relay.drop();
		eventually(() -> {
			assertThat(this.admin.clientList().lines().filter((client) -> id(client) > newest))
				.anyMatch((client) -> client.contains(" sub=1 "))
				.anyMatch((client) -> client.contains(" cmd=hmget "));
			assertThat(this.relay.links()).as("the new shared socket and subscription, and no pooled one").isEqualTo(2);
		});
		awaitDelivery("news", bodies, "after");
	}

	private static long id(String client) {
		return Long.parseLong(client.substring("id=".length(), client.indexOf(' ')));
	}

	@Test
	void blockingCommandOnAHalfOpenSocketEndsAfterItsOwnLimit() {
		startServing(pair(this.relay).client(shortTimeout()).options(options(true, false)));
		String list = "{" + this.sickKey + "}list";
		eventually(() -> {
			this.redis.opsForList().rightPush(list, "first");
			this.redis.opsForList().leftPop(list, Duration.ofSeconds(1));
			this.relay.drop();
			assertThat(unavailable(() -> this.redis.opsForList().leftPop(list, Duration.ofSeconds(1))))
				.hasRootCauseMessage("no reply although the command's wait is over");
		});
	}

	@Test
	void interruptReleasesABlockingCommandThatIsStillOnItsWay() {
		startServing(pair(this.relay));
		String list = "{" + this.sickKey + "}list";
		this.redis.opsForList().rightPush(list, "first");
		this.redis.opsForList().leftPop(list, Duration.ZERO);
		this.relay.delay(Duration.ofMillis(700));
		Future<Throwable> pop = inBackground(() -> {
			Thread.currentThread().interrupt();
			return catchThrowable(() -> this.redis.opsForList().leftPop(list, Duration.ZERO));
		});
		eventually(() -> assertThat(status(SICK).blocked() == 1 || pop.isDone()).isTrue());
		LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(30));
		this.relay.delay(Duration.ZERO);
		assertThat(pop).succeedsWithin(Duration.ofSeconds(60)).asString().contains("Nothing was taken");
		assertBlocked(this.admin, 0);
	}

	@ParameterizedTest
	@ValueSource(booleans = { true, false })
	void idleConnectionThatTheServerClosedCostsNoError(boolean shared) {
		startServing(pair(this.server).options(options(shared, true)).layout(LayoutOptions.UNRECORDED));
		String counter = "{" + this.sickKey + "}counter";
		for (long expected = 1; expected <= 10; expected++) {
			this.admin.clientKill(ClientKillParams.clientKillParams().type(ClientType.NORMAL));
			// Idle means unused for a moment, by probes too.
			eventually(() -> assertThat(status(SICK).queued()).isZero());
			LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(2));
			assertThat(this.values.increment(counter)).isEqualTo(expected);
		}
		assertThat(stateLines()).isEmpty();
	}

	@Test
	void slowLoginOnOurSideIsNoSilenceOfTheServer() {
		this.admin.configSet("requirepass", PASSWORD);
		this.relay.delay(Duration.ofMillis(5));
		startServing(pair(this.relay).layout(LayoutOptions.UNRECORDED)
			.client(shortTimeout())
			.client(sick((builder) -> builder.credentialsProvider(() -> {
				LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(SHORT_TIMEOUT + 50));
				return new DefaultRedisCredentials(null, PASSWORD);
			}))));
		awaitSickValue(SICK);
	}

	@Test
	void newAddressIsFollowedWhileTheOldOneStillAnswers() {
		Relay moved = closing(Relay.to(this.server));
		AtomicInteger port = new AtomicInteger(this.relay.port());
		startServing(pair(this.relay).client(
				sick((builder) -> builder.hostAndPortMapper((given) -> new HostAndPort(given.getHost(), port.get())))));
		Queue<String> bodies = subscribe("news");
		String ring = this.instance.factory().getRing().fingerprint();
		try (Load load = new Load(Thread::new, 2, (id) -> assertThat(this.values.get(this.sickKey)).isEqualTo(SICK))) {
			port.set(moved.port());
			eventually(() -> assertThat(this.relay.links()).isZero());
			load.awaitSteps(100);
		}
		awaitDelivery("news", bodies, "moved");
		assertThat(this.instance.factory().getRing().fingerprint()).isEqualTo(ring);
	}

}
