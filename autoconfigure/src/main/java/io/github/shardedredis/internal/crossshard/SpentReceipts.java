package io.github.shardedredis.internal.crossshard;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

import org.springframework.util.LinkedMultiValueMap;
import org.springframework.util.MultiValueMap;

import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.ledger.Confirmation;
import io.github.shardedredis.internal.ledger.Entry;
import io.github.shardedredis.internal.ledger.Ledger;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.internal.transport.Incarnation;

/**
 * Drops one shard's receipts for renamings, once their source cannot step back to before
 * it let go of the originals. For one thread at a time.
 */
final class SpentReceipts {

	private final String shard;

	private final Ledger ledger;

	/** The confirmation that each source is making. */
	private final Map<String, Wait> waits = new HashMap<>();

	SpentReceipts(String shard, Ledger ledger) {
		this.shard = shard;
		this.ledger = ledger;
	}

	void forget() {
		this.waits.clear();
	}

	void dropSpent(ActiveLayout active) {
		ShardSession home = active.session(this.shard);
		MultiValueMap<String, Entry> bySource = new LinkedMultiValueMap<>();
		this.ledger.readReceipts(home, bySource::addAll);
		this.waits.keySet().retainAll(bySource.keySet());
		bySource.forEach((source, receipts) -> {
			Failures.tryTo("drop the receipts for shard '" + source + "'", () -> {
				List<Entry> spent = active.layout().live().contains(source) ? spent(active.session(source), receipts)
						: receipts;
				this.ledger.dropReceipts(home, spent.stream().map(Entry::id).toList());
			});
		});
	}

	private List<Entry> spent(ShardSession source, List<Entry> receipts) {
		// A confirmation that fails begins anew.
		Wait wait = this.waits.remove(source.name());
		if (wait == null) {
			// The server is asked first, so that a change after the look is seen.
			Incarnation server = Incarnation.of(source);
			List<Entry> released = this.ledger.withoutOriginals(source, receipts);
			if (released.isEmpty()) {
				return released;
			}
			wait = new Wait(new Confirmation(source, server, false), released, System.nanoTime());
		}
		if (wait.confirmation().isDone(source)
				|| System.nanoTime() - wait.since() > Holding.limit(receipts.size(), 0, false).toNanos()) {
			return wait.receipts();
		}
		this.waits.put(source.name(), wait);
		return List.of();
	}

	private record Wait(Confirmation confirmation, List<Entry> receipts, long since) {
	}

}
