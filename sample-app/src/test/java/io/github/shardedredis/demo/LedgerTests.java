package io.github.shardedredis.demo;

import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

class LedgerTests {

	private final Ledger ledger = new Ledger("", 2);

	private final Map<String, String> store = new HashMap<>();

	@Test
	void acceptsOnlyTheLastValueWritten() {
		this.ledger.update(1, this.store::put);
		assertThat(this.store).containsExactly(Map.entry("sn1", "n1.1"));
		assertThat(Stream.of(null, "n1", "n1.1", "n1.2").filter((value) -> this.ledger.accepts(1, value)))
			.containsExactly("n1.1");
	}

	@Test
	void acceptsEitherOutcomeOfAFailedWriteAndThenLeavesTheKeyAlone() {
		assertThatIllegalStateException().isThrownBy(() -> this.ledger.update(1, (key, value) -> {
			throw new IllegalStateException();
		}));
		assertThat(this.ledger.update(1, this.store::put)).isFalse();
		assertThat(this.store).isEmpty();
		assertThat(Stream.of(null, "n1", "n1.1", "n1.2").filter((value) -> this.ledger.accepts(1, value)))
			.containsExactly("n1", "n1.1");
	}

}
