package io.github.shardedredis.shard;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import ch.qos.logback.classic.Level;
import org.junit.jupiter.api.Test;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.util.Assert;
import redis.clients.authentication.core.SimpleToken;
import redis.clients.authentication.core.TokenAuthConfig;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.DefaultRedisCredentials;
import redis.clients.jedis.DefaultRedisCredentialsProvider;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.RedisCredentials;
import redis.clients.jedis.authentication.AuthXManager;
import redis.clients.jedis.util.SafeEncoder;

import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.test.RedisServer;
import io.github.shardedredis.test.Relay;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * Each token is the password of a user of its own. It expires when that user is deleted,
 * at which the server closes the connections that still hold it.
 */
class ExpiringCredentialsTests extends AbstractFaultTests {

	private final RedisServer server = server();

	private final Jedis admin = closing(this.server.client());

	private int issued;

	private volatile RedisCredentials current = issue();

	private RedisCredentials issue() {
		this.issued++;
		this.admin.aclSetUser("app-" + this.issued, "on", ">" + PASSWORD + this.issued, "~*", "&*", "+@all");
		return new DefaultRedisCredentials("app-" + this.issued, PASSWORD + this.issued);
	}

	/** Renews five times a second, and gets whichever token is the current one. */
	private AuthXManager tokenManager() {
		AuthXManager tokens = new AuthXManager(TokenAuthConfig.builder().identityProviderConfig(() -> () -> {
			RedisCredentials token = this.current;
			long now = System.currentTimeMillis();
			return new SimpleToken(token.getUser(), new String(token.getPassword()), now + 20_000, now,
					Map.of("oid", token.getUser()));
		}).expirationRefreshRatio(0.01f).tokenRequestExecTimeoutInMs(60_000).build());
		closing(tokens::stop);
		return tokens;
	}

	private void startWithTokenManager() {
		AuthXManager tokens = tokenManager();
		startWith((builder) -> builder.authXManager(tokens));
	}

	private void startWith(Consumer<DefaultJedisClientConfig.Builder> credentials) {
		startServing(pair(this.server).client(sick(credentials)));
		assertThat(clientsOf("app-1")).isNotEmpty();
	}

	private Stream<String> clientsOf(String user) {
		return this.admin.clientList().lines().filter((client) -> (client + " ").contains(" user=" + user + " "));
	}

	/** A pooled connection that lies idle is left to expire. */
	private void renewAndExpire() {
		String old = this.current.getUser();
		this.current = issue();
		eventually(() -> assertThat(clientsOf(old))
			.allMatch((client) -> client.matches(".* idle=([2-9]|\\d\\d+) flags=N .*")));
		this.admin.aclDelUser(old);
	}

	@Test
	void tokenManagerRenewsEveryKindOfConnection() throws Exception {
		startWithTokenManager();
		assertNothingIsLostOver(2);
	}

	@Test
	void credentialsProviderRenewsEveryKindOfConnection() throws Exception {
		startWith((builder) -> builder.credentialsProvider(() -> this.current));
		assertNothingIsLostOver(1);
	}

	private void assertNothingIsLostOver(int renewals) throws Exception {
		String list = this.instance.keyOn(SICK, "list");
		String large = this.instance.keyOn(SICK, "large");
		Queue<String> messages = subscribe("news");
		Future<String> pop = inBackground(() -> this.redis.opsForList().leftPop(list, Duration.ZERO));
		eventually(() -> assertBlocked(this.admin, 1));
		Jedis publisher = closing(this.server.client());
		AtomicInteger published = new AtomicInteger();
		try (Load load = new Load(Thread::new, 4, (id) -> {
			switch (id) {
				case 0 -> publisher.publish("news", Integer.toString(published.getAndIncrement()));
				case 1 -> this.values.set(large, LARGE);
				default -> assertThat(this.values.get(this.sickKey)).isEqualTo(SICK);
			}
			LockSupport.parkNanos(100_000);
		})) {
			for (int i = 0; i < renewals; i++) {
				load.awaitSteps(100);
				renewAndExpire();
			}
			load.awaitSteps(100);
		}
		this.admin.rpush(list, "element");
		assertThat(pop.get(60, TimeUnit.SECONDS)).isEqualTo("element");
		eventually(() -> assertThat(messages).hasSize(published.get()));
		assertThat(List.copyOf(messages))
			.isEqualTo(IntStream.range(0, published.get()).mapToObj(Integer::toString).toList());
		assertThat(this.log).noneMatch((event) -> event.getLevel().isGreaterOrEqual(Level.WARN));
	}

	/** Such calls send at once, so a distant shard always has a batch in flight. */
	@Test
	void callsToSeveralShardsDoNotPutOffARenewal() {
		Relay relay = closing(Relay.to(this.server));
		AuthXManager tokens = tokenManager();
		startServing(pair(relay).client(sick((builder) -> builder.authXManager(tokens))));
		relay.delay(Duration.ofMillis(50));
		try (Load load = new Load(Thread::new, 32, (id) -> {
			Waits.pause(id);
			assertThat(this.values.multiGet(List.of(this.sickKey, this.wellKey))).containsExactly(SICK, WELL);
		})) {
			load.awaitSteps(200);
			renewAndExpire();
			load.awaitSteps(200);
		}
	}

	@Test
	void watchOutlastsARenewal() {
		startWithTokenManager();
		byte[] key = SafeEncoder.encode(this.sickKey);
		try (RedisConnection connection = this.instance.factory().getConnection()) {
			connection.watch(key);
			this.current = issue();
			eventually(() -> {
				connection.watch(key);
				assertThat(clientsOf("app-1")).isEmpty();
			});
			this.admin.aclDelUser("app-1");
			connection.multi();
			connection.stringCommands().append(key, key);
			assertThat(connection.exec()).hasSize(1);
		}
	}

	@Test
	void repeatedBlockingCommandKeepsItsFirstTimeLimit() {
		startWithTokenManager();
		String list = this.instance.keyOn(SICK, "list");
		Future<String> pop = inBackground(() -> this.redis.opsForList().leftPop(list, Duration.ofSeconds(4)));
		// With a new limit at each renewal, it would never end.
		eventually(() -> {
			this.current = issue();
			Waits.pause(200);
			assertThat(pop).isDone();
		});
		assertThat(pop).succeedsWithin(Duration.ZERO).isNull();
	}

	/** Newer servers do not answer a refused {@code AUTH} that follows other commands. */
	@Test
	void refusedCredentialsLeaveOpenConnectionsAsTheyAre() {
		DefaultRedisCredentialsProvider provider = new DefaultRedisCredentialsProvider(this.current);
		startWith((builder) -> builder.credentialsProvider(provider));
		Queue<String> messages = subscribe("news");
		List<String> keys = IntStream.range(0, 8).mapToObj((id) -> this.instance.keyOn(SICK, id + "-key")).toList();
		keys.forEach((key) -> this.values.set(key, key));
		Jedis publisher = closing(this.server.client());
		AtomicInteger published = new AtomicInteger();
		try (Load load = new Load(Thread::new, keys.size(), (id) -> {
			assertThat(this.values.get(keys.get(id))).isEqualTo(keys.get(id));
			if (id == 0) {
				publisher.publish("news", Integer.toString(published.incrementAndGet()));
			}
		})) {
			provider.setCredentials(new DefaultRedisCredentials("app-2", PASSWORD + 2));
			eventually(() -> assertThat(this.log)
				.filteredOn((event) -> event.getFormattedMessage().contains("refused new credentials"))
				.hasSize(2));
			load.awaitSteps(100);
			issue();
			eventually(() -> assertThat(clientsOf("app-1")).isEmpty());
		}
		eventually(() -> assertThat(messages).hasSize(published.get()));
		assertThat(stateLines()).isEmpty();
	}

	@Test
	void providerThatFailsHarmsOnlyNewConnections() {
		AtomicBoolean failing = new AtomicBoolean();
		startWith((builder) -> builder.credentialsProvider(() -> {
			Assert.state(!failing.get(), "the vault is sealed");
			return this.current;
		}));
		failing.set(true);
		ShardUnavailableException failure = unavailable(() -> this.values.set(this.sickKey, LARGE));
		assertThat(failure).hasMessageContaining("No credentials were provided: the vault is sealed");
		assertThat(failure.isOutcomeUnknown()).isFalse();
		assertThat(this.values.get(this.sickKey)).isEqualTo(SICK);
	}

}
