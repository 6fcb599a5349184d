// Polls the shards endpoint and the demo's counters, and shows them. Data reaches the page as textContent only.

import { drawRing, highlight } from './ring.js';

const POLL_MILLIS = 500;
const REQUEST_MILLIS = 10_000;
const COLOURS = 5;

const STAGES = {
	CHECKING: 'Checking that the reshard is safe',
	FENCING: 'Switching to the new ring',
	MOVING: 'Moving keys',
	STALLED: 'The reshard waits',
};

const byId = (id) => document.getElementById(id);
const count = (number) => Math.round(number).toLocaleString('en-US');

const rows = new Map();
let shards = [];
let refusal = '';

async function request(path, method = 'GET') {
	const response = await fetch(path, { method, signal: AbortSignal.timeout(REQUEST_MILLIS) });
	const body = response.status === 204 ? {} : await response.json();
	if (!response.ok) {
		throw new Error(body.problem ?? `The demo answered with status ${response.status}.`);
	}
	return body;
}

/** Adds what follows from the previous poll. A server that gave no figures keeps its last count of keys. */
function describe(shard, index, frozen) {
	const before = shards[index];
	const time = performance.now();
	const keys = shard.keys ?? before?.keys ?? 0;
	const hasRate = shard.commands != null && before?.commands != null;
	return {
		...shard,
		time,
		keys,
		gained: keys - (before?.keys ?? keys),
		rate: hasRate ? 1000 * (shard.commands - before.commands) / (time - before.time) : null,
		colour: `var(--shard-${index % COLOURS})`,
		frozen: frozen.includes(shard.name),
		ailing: shard.state === 'DOWN' || shard.state === 'FAULTY',
	};
}

function health(shard, moving) {
	if (shard.ailing) {
		return [shard.state.toLowerCase(), 'bad'];
	}
	if (shard.frozen) {
		return ['frozen', 'warning'];
	}
	if (shard.weight === 0) {
		return moving && shard.keys > 0 ? ['draining', 'warning'] : ['spare', 'note'];
	}
	return [shard.state.toLowerCase(), 'good'];
}

function createRow(shard) {
	const row = byId('shard-row').content.firstElementChild.cloneNode(true);
	row.dataset.shard = shard.name;
	row.style.setProperty('--colour', shard.colour);
	row.querySelector('.badge').textContent = shard.name;
	row.querySelector('.location').textContent = shard.location;
	row.querySelectorAll('button').forEach((button) => button.addEventListener('click', () => act(shard.name, button)));
	rows.set(shard.name, row);
	return byId('shards').appendChild(row);
}

async function act(name, button) {
	button.disabled = true;
	refusal = await request(`demo/shards/${encodeURIComponent(name)}/${button.value}`, 'POST')
		.then(() => '', (error) => error.message);
}

function setButton(button, label, shard, disabled) {
	// Replacing the text between a press and its release could swallow the click.
	if (button.textContent !== label) {
		button.textContent = label;
		button.value = label.toLowerCase();
		button.ariaLabel = `${label} shard ${shard.name}`;
	}
	button.disabled = disabled;
}

function showShard(shard, busy) {
	const row = rows.get(shard.name) ?? createRow(shard);
	const cell = (name) => row.querySelector(`.${name}`);
	const [word, tone] = health(shard, busy);
	const owners = shards.filter((other) => other.weight > 0);
	const owner = owners.includes(shard);
	const unreachable = [shard, ...owners].some((other) => other.frozen || other.ailing);
	row.classList.toggle('spare', !owner);
	Object.assign(cell('health'), { textContent: word, className: `health ${tone}`, title: shard.problem ?? '' });
	cell('share').textContent = `${(100 * shard.share).toFixed(1)} %`;
	cell('keys').textContent = count(shard.keys);
	cell('rate').textContent = shard.rate === null ? '–' : count(shard.rate);
	setButton(cell('weigh'), owner ? 'Drain' : 'Add', shard, busy || unreachable || (owner && owners.length === 1));
	setButton(cell('freeze'), shard.frozen ? 'Thaw' : 'Freeze', shard, false);
}

function showStage(stage, detail, progress, problem) {
	byId('stage').textContent = stage;
	byId('detail').textContent = detail;
	byId('progress').value = progress;
	byId('problem').textContent = problem;
}

function showReshard({ reshard, problem }) {
	const trouble = refusal || problem || reshard.problem || '';
	if (reshard.stage === 'MOVING' || reshard.stage === 'STALLED') {
		showStage(STAGES[reshard.stage], `${count(reshard.keysMoved)} of ${count(reshard.keysTotal)}, `
			+ `slowed to ${count(reshard.keysPerSecond)} a second`, reshard.keysMoved / (reshard.keysTotal || 1), trouble);
	} else if (reshard.stage in STAGES) {
		showStage(STAGES[reshard.stage], '', 0, trouble);
	} else if (shards.some((shard) => shard.ailing && shard.weight > 0)) {
		showStage('A shard is down', 'Its keys fail at once, and the others are served. Thaw it.', 0, trouble);
	} else {
		showStage('Every key is on its shard', 'Add or drain a shard to move some.', 0, trouble);
	}
}

function showTraffic(traffic) {
	Object.entries(traffic).forEach(([name, value]) => { byId(name).textContent = count(value); });
	byId('lost').className = traffic.lost === 0 ? 'good' : 'bad';
	byId('failed').className = traffic.failed === 0 ? '' : 'warning';
}

function show(overview, { traffic, frozen }) {
	shards = overview.shards.map((shard, index) => describe(shard, index, frozen));
	const holders = shards.filter((shard) => shard.keys > 0).length;
	shards.forEach((shard) => showShard(shard, overview.reshard.stage in STAGES));
	drawRing(shards, POLL_MILLIS);
	showReshard(overview);
	showTraffic(traffic);
	// In a move, the servers' counts are taken moments apart and do not add up.
	if (overview.phase === 'STABLE' || byId('total').textContent === '–') {
		byId('total').textContent = count(shards.reduce((sum, shard) => sum + shard.keys, 0));
	}
	byId('members').textContent = `keys on ${holders} ${holders === 1 ? 'shard' : 'shards'}`;
	byId('layout').textContent = `Placement ${overview.placement}, layout epoch ${overview.epoch}.`;
}

async function lookUp() {
	const key = byId('key').value;
	const found = key === '' ? null : await request(`actuator/shards?${new URLSearchParams({ key })}`).catch(() => null);
	if (key !== byId('key').value) {
		return;
	}
	highlight(found?.shard);
	byId('answer').hidden = !found;
	if (found) {
		byId('answer').style.setProperty('--colour', shards.find((shard) => shard.name === found.shard)?.colour);
		byId('answer-key').textContent = found.key;
		byId('answer-shard').textContent = found.shard;
		byId('answer-tag').textContent = found.hashTag ?? '';
		byId('answer-why').hidden = found.hashTag == null;
	}
}

async function poll() {
	try {
		show(...await Promise.all([request('actuator/shards'), request('demo/state'), lookUp()]));
		document.body.classList.remove('offline');
	} catch (error) {
		document.body.classList.add('offline');
		document.querySelectorAll('button').forEach((button) => { button.disabled = true; });
		showStage('The demo does not answer', 'Start it with scripts/demo --serve.', 0, error.message);
	}
	setTimeout(poll, POLL_MILLIS);
}

byId('key').addEventListener('input', lookUp);
poll();
