package io.github.shardedredis.connection;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

import org.springframework.dao.InvalidDataAccessApiUsageException;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.commands.ProtocolCommand;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.shard.internal.Commands;
import io.github.shardedredis.shard.internal.Replies;
import io.github.shardedredis.shard.internal.ShardSession;
import io.github.shardedredis.topology.internal.Layout;

/**
 * A command, and the shards that its keys are on under one layout.
 */
final class KeyedCommand {

	private static final int KEYS_IN_A_MESSAGE = 8;

	private final Layout layout;

	private final CommandArguments command;

	private final int[] positions;

	private final int[] slots;

	KeyedCommand(Layout layout, CommandArguments command, Route route) {
		this.layout = layout;
		this.command = command;
		this.positions = positions(command, route);
		this.slots = new int[this.positions.length];
		for (int i = 0; i < this.slots.length; i++) {
			this.slots[i] = layout.slot(key(i));
		}
	}

	private static int[] positions(CommandArguments command, Route route) {
		int[] positions;
		try {
			positions = route.keys().find(command);
		}
		catch (IllegalArgumentException | IndexOutOfBoundsException ex) {
			throw malformed(command);
		}
		if ((positions.length > 0) ? positions[positions.length - 1] >= command.size()
				: route.kind() != Route.Kind.SCRIPT) {
			throw malformed(command);
		}
		return positions;
	}

	static JedisDataException malformed(CommandArguments command) {
		return new JedisDataException("ERR wrong number of arguments for '"
				+ Commands.word(command, 0).toLowerCase(Locale.ROOT) + "' command");
	}

	Layout layout() {
		return this.layout;
	}

	CommandArguments command() {
		return this.command;
	}

	int keyCount() {
		return this.positions.length;
	}

	int position(int index) {
		return this.positions[index];
	}

	/** Returns the position of the first argument after the keys. */
	int afterKeys() {
		return this.positions[this.positions.length - 1] + 1;
	}

	byte[] key(int index) {
		return this.command.get(this.positions[index]).getRaw();
	}

	List<byte[]> keys() {
		List<byte[]> keys = new ArrayList<>(keyCount());
		for (int index = 0; index < keyCount(); index++) {
			keys.add(key(index));
		}
		return keys;
	}

	ShardSession owner(int index) {
		return this.layout.session(this.slots[index]);
	}

	boolean isOnOneShard() {
		for (int slot : this.slots) {
			if (slot != this.slots[0]) {
				return false;
			}
		}
		return true;
	}

	/** Returns the indexes of each shard's keys. The first key's shard comes first. */
	List<int[]> groups() {
		int[] sizes = new int[this.layout.slotCount()];
		for (int slot : this.slots) {
			sizes[slot]++;
		}
		int[][] bySlot = new int[sizes.length][];
		List<int[]> groups = new ArrayList<>();
		for (int index = 0; index < this.slots.length; index++) {
			int slot = this.slots[index];
			if (bySlot[slot] == null) {
				bySlot[slot] = new int[sizes[slot]];
				groups.add(bySlot[slot]);
			}
			bySlot[slot][bySlot[slot].length - sizes[slot]] = index;
			sizes[slot]--;
		}
		return groups;
	}

	/** Adds a group's keys to a command, each with the arguments that follow it. */
	private Plan.Send part(CommandArguments start, int[] group, int argumentsPerKey) {
		for (int index : group) {
			for (int offset = 0; offset < argumentsPerKey; offset++) {
				start.add(this.command.get(this.positions[index] + offset));
			}
		}
		return new Plan.Send(owner(group[0]), start);
	}

	/** Returns the same command for each shard, with only its own keys. */
	List<Plan.Send> parts(ProtocolCommand name, List<int[]> groups, int argumentsPerKey) {
		List<Plan.Send> parts = new ArrayList<>(groups.size());
		for (int[] group : groups) {
			parts.add(part(new CommandArguments(name), group, argumentsPerKey));
		}
		return parts;
	}

	InvalidDataAccessApiUsageException refusal() {
		List<byte[]> oneOfEach = groups().stream().map((group) -> key(group[0])).toList();
		return apart(this.layout, RouteTable.name(this.command),
				(keyCount() <= KEYS_IN_A_MESSAGE) ? keys() : oneOfEach);
	}

	static InvalidDataAccessApiUsageException apart(Layout layout, String subject, List<byte[]> keys) {
		String places = keys.stream()
			.limit(KEYS_IN_A_MESSAGE)
			.map((key) -> "'" + Replies.printable(key) + "' is on shard '" + layout.name(layout.slot(key)) + "'")
			.collect(Collectors.joining(", "));
		return new InvalidDataAccessApiUsageException(subject + " needs all its keys on one shard, but " + places
				+ ". Nothing was written. Give the keys the same hash tag, as in {user:1}:cart and {user:1}:orders"
				+ (layout.ring().hashTags() ? "." : ", and reshard to sharded.redis.hash-tags: true."));
	}

}
