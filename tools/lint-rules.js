// The project's own rules for oxlint. The linter's built-in rules can ban a method, but not a kind of argument.

const isLiteralPattern = (node) =>
  /^(ObjectExpression|ArrayExpression|TemplateLiteral)$/.test(node?.type) || (node?.type === 'Literal' && !node.regex);

const matchTakesRegExp = {
  create: (context) => ({
    'CallExpression[callee.object.name="t"][callee.property.name=/^(match|notMatch)$/]'(call) {
      const pattern = call.arguments[1];
      if (!isLiteralPattern(pattern)) return;
      const message = 'tap compares this loosely. Use a RegExp, t.equal, t.strictSame or hasFields.';
      context.report({ node: pattern, message });
    },
  }),
};

export default { meta: { name: 'tidegauge' }, rules: { 'match-takes-regexp': matchTakesRegExp } };
