package io.github.shardedredis.integration;

import java.util.List;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.dao.DataAccessException;
import org.springframework.data.redis.core.ValueOperations;
import org.springframework.integration.transaction.PseudoTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

import io.github.shardedredis.Instance;
import io.github.shardedredis.test.RedisShards;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatNoException;

/** Redis writes that take part in a transaction of Spring's. */
class TransactionalTests {

	@AutoClose
	private final RedisShards shards = RedisShards.start(3);

	@AutoClose
	private final Instance instance = Instance.of(this.shards.servers()).start();

	private final TransactionTemplate transaction = new TransactionTemplate(new PseudoTransactionManager());

	private final ValueOperations<String, String> values = this.instance.template().opsForValue();

	private final String key = this.instance.keyOn("shard-0", "k");

	@BeforeEach
	void joinTransactions() {
		this.instance.template().setEnableTransactionSupport(true);
	}

	@Test
	void oneShardCommitsAndASecondRollsBack() {
		String elsewhere = this.instance.keyOn("shard-1", "k");
		this.transaction.executeWithoutResult((status) -> {
			this.values.set(this.key, "committed");
			assertThat(this.values.multiGet(List.of(this.key, elsewhere))).containsOnlyNulls();
		});
		assertThatExceptionOfType(DataAccessException.class)
			.isThrownBy(() -> this.transaction.executeWithoutResult((status) -> {
				this.values.set(this.key, "refused");
				this.values.set(elsewhere, "refused");
			}));
		assertThat(this.values.multiGet(List.of(this.key, elsewhere))).containsExactly("committed", null);
	}

	@Test
	void springSwallowsAFailedExec() {
		assertThatNoException().isThrownBy(() -> this.transaction.executeWithoutResult((status) -> {
			this.values.set(this.key, "lost");
			this.shards.get(0).stop();
		}));
	}

}
