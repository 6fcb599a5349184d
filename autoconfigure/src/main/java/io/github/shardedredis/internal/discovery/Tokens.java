package io.github.shardedredis.internal.discovery;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.NodeList;
import io.github.shardedredis.internal.layout.RecordCopy;
import io.github.shardedredis.internal.layout.RecordStore;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.threads.Workers;
import io.github.shardedredis.shard.ShardNode;
import io.github.shardedredis.shard.ShardState;
import io.github.shardedredis.shard.ShardStatus;
import io.github.shardedredis.topology.LayoutException;
import io.github.shardedredis.topology.Phase;

/**
 * Does with some tokens what a start would do with them in {@code sharded.redis.lost} or
 * {@code recover}, and refuses those that would do nothing.
 */
public final class Tokens {

	private final NodeList nodes;

	private final RecordStore store;

	private final Workers workers;

	private final Set<String> tokens;

	private final Consumer<LayoutRecord> adopter;

	public Tokens(NodeList nodes, RecordStore store, Workers workers, Set<String> tokens,
			Consumer<LayoutRecord> adopter) {
		Assert.isTrue(nodes.options().recorded(), "Tokens need the layout record, which is switched off.");
		Assert.notEmpty(tokens, "Give the token, such as b@3f9a51c07be2.");
		this.nodes = nodes.confirming(tokens, null, Set.of());
		this.store = store;
		this.workers = workers;
		this.tokens = tokens;
		this.adopter = adopter;
	}

	/** Returns the token that would get past a shard's trouble, if one would. */
	public static @Nullable String of(ShardStatus shard, @Nullable LayoutRecord record) {
		if (record == null || !record.live().contains(shard.name())) {
			return null;
		}
		if (shard.state() == ShardState.DOWN) {
			return (record.live().size() > 1) ? record.token(shard.name()) : null;
		}
		String refusal = Objects.requireNonNullElse(shard.problem(), "");
		return Stream.of(record.token(shard.name()), record.recoveryToken())
			.filter(refusal::contains)
			.findFirst()
			.orElse(null);
	}

	/**
	 * A shard that is down may only be restarting, and the same token also replaces it.
	 * @param dropListed whether to drop such a shard although its node is still listed
	 */
	public Confirmed confirm(boolean dropListed) {
		Inquiry listed = trial(this.nodes);
		Map<String, Optional<RecordCopy>> survey = listed.queries().survey(ServerQueries.ALL);
		Collection<RecordCopy> copies = Discovery.copiesIn(survey).values();
		LayoutRecord record = copies.isEmpty() ? null : Discovery.newest(copies);
		if (record == null || record.phase() == Phase.FORMING) {
			return recover(listed.recovery().firstStartToken(),
					this.nodes.nodes().stream().map(ShardNode::name).toList());
		}
		if (this.tokens.contains(record.recoveryToken())) {
			Set<String> backups = listed.recovery().findBackups(survey, record).keySet();
			return recover(record.recoveryToken(),
					backups.isEmpty() ? listed.recovery().findDoubted(record) : List.copyOf(backups));
		}
		List<String> shards = record.members()
			.keySet()
			.stream()
			.filter((name) -> this.tokens.contains(record.token(name)))
			.toList();
		if (shards.size() < this.tokens.size()) {
			throw noMatch();
		}
		return giveUp(shards, survey, record, dropListed);
	}

	private Confirmed recover(String token, List<String> servers) {
		if (!this.tokens.equals(Set.of(token)) || servers.isEmpty()) {
			throw noMatch();
		}
		this.adopter.accept(trial(this.nodes.confirming(Set.of(), token, Set.of())).discovery().discover(null));
		return new Confirmed(List.of(), List.of(), servers);
	}

	private Confirmed giveUp(List<String> shards, Map<String, Optional<RecordCopy>> survey, LayoutRecord before,
			boolean dropListed) {
		// A node at a new address is to replace its shard, even if it is not there yet.
		Set<String> gone = shards.stream()
			.filter((name) -> dropListed && isAtRecordedAddress(name, before) && !survey.containsKey(name)
					&& this.nodes.client(name).state() == ShardState.DOWN)
			.collect(Collectors.toSet());
		Inquiry trial = trial(this.nodes.confirming(this.tokens, null, gone));
		LayoutRecord after = trial.discovery().discover(null);
		this.adopter.accept(after);
		List<String> dropped = shards.stream().filter((name) -> !after.live().contains(name)).toList();
		List<String> replaced = shards.stream()
			.filter((name) -> !dropped.contains(name) && (!after.token(name).equals(before.token(name))
					|| (survey.containsKey(name) && survey.get(name).filter((copy) -> copy.countsIn(after)).isEmpty())))
			.toList();
		if (dropped.isEmpty() && replaced.isEmpty()) {
			throw unused(shards.get(0), survey.containsKey(shards.get(0)));
		}
		trial.guard().confirm(replaced, after);
		return new Confirmed(replaced, dropped, List.of());
	}

	private boolean isAtRecordedAddress(String name, LayoutRecord record) {
		return this.nodes.has(name) && record.member(name).address().equals(this.nodes.address(name));
	}

	private LayoutException unused(String shard, boolean answers) {
		ShardClient client = this.nodes.client(shard);
		return answers
				? new LayoutException("Shard " + client.node() + " answers and has its record, so it is not lost.",
						"To remove it, give it weight 0 and reshard.")
				: new LayoutException(
						"The server of node " + client.node() + " cannot be used: " + client.status().problem() + ".",
						"Mend that if it is to be the shard's. To drop the shard and its keys for good, remove the node, "
								+ "or give the endpoint \"drop\": true.");
	}

	private static LayoutException noMatch() {
		return new LayoutException(
				"A token matches nothing on the servers that answer. It is mistyped, has done its work, or is out of date.",
				"Copy it again from the status or the refusal. Confirm a backup by itself, after any lost shard.");
	}

	private Inquiry trial(NodeList list) {
		return Inquiry.of(list, this.store, this.workers, this.adopter);
	}

}
