const { Args, Command, Flags } = require('@oclif/core');

module.exports = class Get extends Command {
  static args = { url: Args.string({ required: true }) };
  static flags = { token: Flags.string({ required: true }) };

  async run() {
    const { args, flags } = await this.parse(Get);
    // Not fetch, which would add the loading of its own client to the peer's time.
    const { get } = require(args.url.startsWith('https:') ? 'node:https' : 'node:http');
    const headers = { authorization: `Bearer ${flags.token}` };
    const reply = await new Promise((resolve, reject) => get(args.url, { headers }, resolve).on('error', reject));
    let body = '';
    for await (const chunk of reply) body += chunk;
    if (reply.statusCode !== 200) this.error(`HTTP ${reply.statusCode}`);
    this.log(body);
  }
};
