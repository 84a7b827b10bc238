export { admitNode } from './admit-node';
export { replaceNode } from './replace-node';
